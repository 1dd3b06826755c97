# The driver that tests/python/test_check.py expects to fail the self-check.
enable_language(CXX)
include(../gpu/StandIn.cmake)
add_stand_in_loader(wrong-driver wrong_driver.cpp)
target_compile_options(wrong-driver PRIVATE ${VOXKILN_WARNINGS})
