# The program that each of these projects builds.
add_executable(host "${CMAKE_CURRENT_LIST_DIR}/host.cpp")
target_compile_features(host PRIVATE cxx_std_17)
target_compile_options(host PRIVATE -Wall -Wextra -Wpedantic -Werror)
set_target_properties(host PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
