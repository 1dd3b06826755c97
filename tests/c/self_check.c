// The library's own check of a device.
#include <stdio.h>

#include "harness.h"

// Counts down the jobs that are left before a cancel.
static int32_t hear(void *user, const voxkiln_check_result *result) {
    printf("  %-18s error %7.1e, bound %.0e, %5.2f s\n", result->name, result->error, result->bound,
           result->seconds);
    CHECK(result->name[0] && result->seconds > 0);
    CHECK(!result->passed == (result->failure[0] != 0));
    return --*(int *)user == 0;
}

void test_self_check(void) {
    int left = 0;
    OK(voxkiln_device_check(device, hear, &left));
    CHECK(left < 0);
    left = 1;
    FAILS(voxkiln_device_check(device, hear, &left), VOXKILN_ERROR_CANCELLED, "cancelled");
    CHECK(left == 0);
}
