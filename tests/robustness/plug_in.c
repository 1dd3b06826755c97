// Loads and unloads the library as a host does a plug-in, and uses it from threads that end later.
// LeakSanitizer judges what is left.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <voxkiln.h>

enum { ROUNDS = 100 };

#define CHECK(condition) \
    if (!(condition)) exit(fprintf(stderr, "line %d: %s\n", __LINE__, #condition) != 0)
#define FIND(name)                    \
    __typeof__(voxkiln_##name) *name; \
    CHECK(*(void **)&name = dlsym(library, "voxkiln_" #name))

static void *use_once(void *path) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    FIND(device_create);
    FIND(device_destroy);
    FIND(buffer_create);
    FIND(buffer_destroy);
    voxkiln_device *device;
    voxkiln_buffer *buffer;
    // One device keeps the driver loaded. Mesa itself loses a few hundred bytes each time it is.
    static voxkiln_device *first;
    CHECK(first || device_create(NULL, &first) == VOXKILN_OK);
    CHECK(device_create(NULL, &device) == VOXKILN_OK);
    CHECK(buffer_create(device, NULL, 1000, &buffer) == VOXKILN_OK);
    // The message of this failure has a destructor, which runs after dlclose.
    CHECK(buffer_create(device, NULL, 0, &buffer) == VOXKILN_ERROR_ARGUMENT);
    device_destroy(device);
    buffer_destroy(buffer);
    CHECK(dlclose(library) == 0);
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    for (int round = 0; round < ROUNDS; ++round) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, use_once, argv[1]) == 0 &&
              pthread_join(thread, NULL) == 0);
    }
}
