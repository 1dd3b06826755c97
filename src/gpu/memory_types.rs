//! Ranks a device's memory types for each purpose.

use std::cmp::Reverse;

use ash::vk::{self, MemoryPropertyFlags as Flags};

/// The host can map it, and need not flush it.
pub(super) const MAPPED: Flags =
    Flags::from_raw(Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());

/// What memory is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// The arrays that kernels work on.
    Buffers,
    /// What the host writes for each dispatch.
    Parameters,
    /// What data passes through, between host and device.
    Staging,
}

/// The best type of each heap that can serve, best first: its index and its heap's. `allowed` has a
/// bit for each type. With `shares_memory`, buffers go where the host can reach them.
pub(super) fn ranked(
    memory: &vk::PhysicalDeviceMemoryProperties,
    allowed: u32,
    purpose: Purpose,
    shares_memory: bool,
) -> Vec<(u32, usize)> {
    // Any other flag needs a feature, or is for images.
    let plain = Flags::DEVICE_LOCAL | MAPPED | Flags::HOST_CACHED;
    let merit = |flags: Flags| {
        let [local, mapped, cached] =
            [Flags::DEVICE_LOCAL, MAPPED, Flags::HOST_CACHED].map(|flag| flags.contains(flag));
        let (serves, merit) = match purpose {
            // A GPU is slower in the host's memory if it has to consult the host's caches.
            Purpose::Buffers if !local => (mapped, [false, false, !cached]),
            Purpose::Buffers if shares_memory => (true, [true, mapped, mapped && cached]),
            Purpose::Buffers => (true, [true, !flags.contains(Flags::HOST_VISIBLE), false]),
            Purpose::Parameters => (mapped, [local, false, false]),
            Purpose::Staging => (mapped, [cached, !local, false]),
        };
        (serves && plain.contains(flags)).then_some(merit)
    };
    let mut types: Vec<_> = (0..)
        .zip(memory.memory_types_as_slice())
        .filter(|(index, _)| allowed >> index & 1 == 1)
        .filter_map(|(index, it)| Some((Reverse(merit(it.property_flags)?), index, it.heap_index)))
        .collect();
    // Among equals, Vulkan lists the quicker first.
    types.sort();
    let mut seen = [false; vk::MAX_MEMORY_HEAPS];
    types.retain(|&(.., heap)| !std::mem::replace(&mut seen[heap as usize], true));
    types.into_iter().map(|(_, index, heap)| (index, heap as usize)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a type: its heap, and a letter for each flag.
    fn check(table: &str, allowed: u32, shares_memory: bool, expected: [&[u32]; 3]) {
        let flag = |letter| match letter {
            'L' => Flags::DEVICE_LOCAL,
            'V' => Flags::HOST_VISIBLE,
            'O' => Flags::HOST_COHERENT,
            'C' => Flags::HOST_CACHED,
            _ => Flags::DEVICE_UNCACHED_AMD,
        };
        let mut memory = vk::PhysicalDeviceMemoryProperties::default();
        for (word, it) in table.split(' ').zip(&mut memory.memory_types) {
            it.heap_index = word[..1].parse().unwrap();
            it.property_flags = word[1..].chars().map(flag).fold(Flags::empty(), |a, b| a | b);
            memory.memory_type_count += 1;
        }
        let found = [Purpose::Buffers, Purpose::Parameters, Purpose::Staging].map(|purpose| {
            let types = ranked(&memory, allowed, purpose, shares_memory);
            types.into_iter().map(|(index, _)| index).collect::<Vec<_>>()
        });
        assert_eq!(found, expected, "{table}");
    }

    #[test]
    fn an_integrated_gpu_has_its_buffers_where_the_host_can_reach_them() {
        // RADV, which keeps every other type from plain buffers.
        let radv = "1L 1L 0VO 1LVO 1LVO 0VOC 0VOC 1LX 0VOX 1LVOX 0VOCX";
        check(radv, !0b1010010, true, [&[3, 2], &[3, 2], &[5, 3]]);
        // ANV, with and without a cache that the GPU shares.
        check("0L 0LVO 0LVOC", !0, true, [&[2], &[1], &[2]]);
        check("0LVO 0LVC", !0, true, [&[0], &[0], &[0]]);
        // MoltenVK, on an Apple GPU and on an Intel one.
        check("0L 0LVOC 0LX", !0, true, [&[1], &[1], &[1]]);
        check("0L 0LVOC 0LVC", !0, true, [&[1], &[1], &[1]]);
    }

    #[test]
    fn a_discrete_gpu_falls_back_to_the_hosts_memory() {
        // RADV with a small BAR, ANV with a whole one, and MoltenVK.
        check("0L 1VO 2LVO 1VOC", !0, false, [&[0, 2, 1], &[2, 1], &[3, 2]]);
        check("0L 1VOC 0LVO", !0, false, [&[0, 1], &[2, 1], &[1, 2]]);
        check("0L 1VOC 0LVC", !0, false, [&[0, 1], &[1], &[1]]);
    }

    #[test]
    fn no_type_is_taken_that_the_buffer_or_the_device_forbids() {
        check("1 0L 0LVOX 1VO 1VOC", !0b1000, false, [&[1, 4], &[4], &[4]]);
    }
}
