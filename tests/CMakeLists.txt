add_executable(voxkiln-harness c/harness.c c/handles.c c/jobs.c c/misuse.c)
set_target_properties(voxkiln-harness PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF BUILD_RPATH_USE_ORIGIN ON)
target_compile_options(voxkiln-harness PRIVATE ${VOXKILN_WARNINGS})
target_link_libraries(voxkiln-harness PRIVATE Voxkiln::voxkiln $<$<PLATFORM_ID:Linux>:m>)

file(STRINGS c/harness.h declarations REGEX "^void test_")
string(REGEX MATCHALL "test_[a-z_]+" functions "${declarations}")
list(TRANSFORM functions REPLACE "^test_" "")
foreach(name IN LISTS functions)
    add_test(NAME c/${name} COMMAND voxkiln-harness ${name})
    add_test(NAME validated/${name} COMMAND voxkiln-harness ${name})
    set_tests_properties(validated/${name} PROPERTIES ENVIRONMENT VOXKILN_VALIDATE=1)
endforeach()

add_test(NAME readme COMMAND voxkiln-readme)
set_tests_properties(readme PROPERTIES PASS_REGULAR_EXPRESSION "^4139 voxels")

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_test(NAME exports COMMAND "${CMAKE_COMMAND}" "-DLIBRARY=${VOXKILN_LIBRARY}" "-DHEADER=${PROJECT_SOURCE_DIR}/include/voxkiln.h"
        -P "${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake")
endif()
