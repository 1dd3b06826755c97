# The library as a guest: these tests need Linux, lavapipe, and Vulkan's headers.
enable_language(CXX)
find_package(Vulkan REQUIRED)
find_package(Threads REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(${VOXKILN_WARNINGS})

add_library(voxkiln-test-loader SHARED loader.cpp)
file(REAL_PATH "${Vulkan_LIBRARY}" real_loader)
set_target_properties(voxkiln-test-loader PROPERTIES OUTPUT_NAME vulkan SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/loader" CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(voxkiln-test-loader PRIVATE "REAL_LOADER=\"${real_loader}\"" VK_NO_PROTOTYPES)
target_link_libraries(voxkiln-test-loader PRIVATE Vulkan::Headers ${CMAKE_DL_LIBS})

add_executable(voxkiln-robustness main.cpp scenes.cpp bounds.cpp destroying.cpp drivers.cpp faults.cpp fuzz.cpp
    fuzz_images.cpp fuzz_mri.cpp lifetimes.cpp memory.cpp processes.cpp sharing.cpp sizes.cpp steps.cpp transfers.cpp
    workgroups.cpp)
target_compile_definitions(voxkiln-robustness PRIVATE "TEST_LOADER=\"$<TARGET_FILE:voxkiln-test-loader>\"")
target_link_libraries(voxkiln-robustness PRIVATE Voxkiln::voxkiln Vulkan::Headers Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(voxkiln-robustness voxkiln-test-loader)

# add_case(LABEL TEST [NUMBER]... [WITH VARIABLE=VALUE...])
function(add_case label)
    cmake_parse_arguments(PARSE_ARGV 1 case "" "" WITH)
    add_test(NAME robustness/${label} COMMAND voxkiln-robustness ${case_UNPARSED_ARGUMENTS})
    set_tests_properties(robustness/${label} PROPERTIES TIMEOUT 900 ENVIRONMENT "VOXKILN_DEVICE=llvmpipe;${case_WITH}")
endfunction()

foreach(name bounds cancel cold_start destroy_during_calls destroy_in_callback device_lost exit_during_jobs
        exit_from_a_thread exit_joins_a_worker exit_with_live_handles failed_transfers few_submissions fork_after_a_job
        fork_among_threads fork_during_a_log_callback full_heaps in_place large_steps lesser_devices
        main_thread_ends_first memory_cap no_timestamps odd_transfers old_moltenvk out_of_memory overlap
        past_the_device_limit past_two_gibibytes rounds_of_devices rounds_of_jobs small_heap stale_handles threads tuning
        warm_runs workgroups)
    add_case(${name} ${name})
endforeach()
add_case(growth growth 2)
add_case(fuzz fuzz 4000 1)
add_case(fuzz_fenced fuzz_fenced 4000 2)
add_case(threads_validated threads WITH VOXKILN_VALIDATE=1)
add_case(no_driver no_driver WITH VK_ICD_FILENAMES=none VK_DRIVER_FILES=none)
# A file that cannot be loaded hides the machine's own loader.
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/no-loader/libvulkan.so.1" "")
add_case(no_loader no_loader WITH "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/no-loader")
set(packaged "${CMAKE_CURRENT_BINARY_DIR}/packaged")
file(MAKE_DIRECTORY "${packaged}")
file(CREATE_LINK "${VOXKILN_LIBRARY}" "${packaged}/libvoxkiln.so.${PROJECT_VERSION_MAJOR}" SYMBOLIC)
file(CREATE_LINK "${real_loader}" "${packaged}/libvulkan.so.1" SYMBOLIC)
add_case(packaged_loader packaged_loader WITH "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/no-loader:${packaged}")

add_executable(voxkiln-plug-in plug_in.c)
target_include_directories(voxkiln-plug-in PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(voxkiln-plug-in PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_test(NAME robustness/plug_in COMMAND voxkiln-plug-in "${VOXKILN_LIBRARY}")

get_target_property(harness_sources voxkiln-harness SOURCES)
list(TRANSFORM harness_sources PREPEND ../)
add_executable(voxkiln-harness-sanitized ${harness_sources})
target_link_libraries(voxkiln-harness-sanitized PRIVATE Voxkiln::voxkiln m)
add_test(NAME robustness/sanitized COMMAND voxkiln-harness-sanitized)

foreach(program voxkiln-plug-in voxkiln-harness-sanitized)
    target_compile_options(${program} PRIVATE -fsanitize=address)
    target_link_options(${program} PRIVATE -fsanitize=address)
endforeach()
set_tests_properties(robustness/plug_in robustness/sanitized PROPERTIES
    ENVIRONMENT "LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/driver_leaks.txt'")

add_test(NAME robustness/arguments COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/arguments.py"
    "${VOXKILN_PYTHON_DIR}/voxkiln")
