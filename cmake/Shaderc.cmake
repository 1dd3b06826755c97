# Sets shaderc_environment, which tells the shaderc crate where a working library is.
#
# Left alone, the crate takes the system's library, which does not link on Debian 12, or else builds
# one for 14 CPU-minutes. So where there is apt, and nobody has chosen a library, we unpack one.
set(VOXKILN_SHADERC_DIR "$ENV{SHADERC_LIB_DIR}" CACHE PATH "A folder with a prebuilt shaderc")
find_program(VOXKILN_APT apt-get)
mark_as_advanced(VOXKILN_APT)

set(shaderc_environment "")
if(VOXKILN_SHADERC_DIR)
    set(shaderc_environment "SHADERC_LIB_DIR=${VOXKILN_SHADERC_DIR}")
elseif(VOXKILN_APT AND NOT DEFINED ENV{VULKAN_SDK} AND NOT EXISTS "${PROJECT_SOURCE_DIR}/.cargo/config.toml")
    execute_process(COMMAND bash "${PROJECT_SOURCE_DIR}/scripts/setup-shaderc" "${VOXKILN_CARGO_DIR}/shaderc"
        COMMAND_ERROR_IS_FATAL ANY)
    set(shaderc_environment "SHADERC_LIB_DIR=${VOXKILN_CARGO_DIR}/shaderc")
endif()
