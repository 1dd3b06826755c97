find_package(Vulkan REQUIRED)

# Builds a source that includes stand_in.hpp into NAME/libvulkan.so.1.
function(add_stand_in_loader name source)
    file(REAL_PATH "${Vulkan_LIBRARY}" real_loader)
    add_library(${name} SHARED ${source})
    set_target_properties(${name} PROPERTIES OUTPUT_NAME vulkan SOVERSION 1 CXX_STANDARD 17
        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}" CXX_VISIBILITY_PRESET hidden)
    target_compile_definitions(${name} PRIVATE "REAL_LOADER=\"${real_loader}\"" VK_NO_PROTOTYPES)
    target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    target_link_libraries(${name} PRIVATE Vulkan::Headers ${CMAKE_DL_LIBS})
endfunction()
