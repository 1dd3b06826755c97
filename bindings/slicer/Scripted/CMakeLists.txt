file(GLOB_RECURSE scripts RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.py)
slicerMacroBuildScriptedModule(
    NAME VoxkilnScripted
    SCRIPTS ${scripts}
    RESOURCES SegmentEditorVoxkilnLib/SegmentEditorEffect.png)
