// Plans a front's steps on the device. The host cannot foresee how large the active set will grow,
// so it records many steps, and the device pauses before the one that would overfill a submission.
#include "segmentation/active.glsl"

// Work is counted in entries of the active set.
struct Schedule {
    uint entries_in_group;  // of a step's first kernel
    uint reverses;          // whether shrinking follows growth, as in the fill
    uint touched_before;    // the bricks at the last pause
    float budget;
    float brick_work;  // of a new brick's speeds
    float entry_work;  // with the new bricks that it is likely to bring
};

// Counts the step that has run, and plans the next over a list. One invocation calls this.
void plan_step(FrontStatePointer state, int list, Schedule schedule) {
    if (state.it.paused != 0) return;
    uint done = state.it.step.count, count = state.it.lists[list].count;
    if (done > 0) {
        state.it.recent_counts[state.it.steps % RECENT_STEPS] = done;
        state.it.steps += 1;
        state.it.updates += done;
    }
    // Others add to it meanwhile, unless the list is empty. That can only move a pause.
    uint touched = atomicAdd(state.it.touched.count, 0);
    if (state.it.phase == REVERSING) state.it.phase = SHRINKING;
    if (count == 0 && schedule.reverses != 0 && state.it.phase == GROWING) {
        state.it.phase = REVERSING;
        count = touched;
    }
    float work = float(state.it.updates) + schedule.entry_work * float(count) +
                 schedule.brick_work * float(touched - schedule.touched_before);
    bool pauses = count == 0 || work > schedule.budget;
    uvec2 groups = folded((count + schedule.entries_in_group - 1) / schedule.entries_in_group);
    ListHead planned = ListHead(uint[3](groups.x, groups.y, 1), count);
    state.it.planned = planned;
    state.it.step = EMPTY_LIST;
    if (!pauses) state.it.step = planned;
    state.it.paused = uint(pauses);
    state.it.finished = uint(count == 0);
}
