// Lets the tests call C++ on their own scene: the example logic, and Slicer's parser of CLI
// modules.
#include <vtkCallbackCommand.h>
#include <vtkMRMLCommandLineModuleNode.h>
#include <vtkNew.h>

#include "vtkSlicerVoxkilnLogic.h"

// The SDK has these classes' library, but not their headers. The parser has no data, and a
// description is only reached by reference.
class ModuleDescription {
public:
    void SetType(const std::string &type);
    void SetLocation(const std::string &interpreter);
    void SetTarget(const std::string &script);
};

class ModuleDescriptionParser {
public:
    int Parse(const std::string &xml, ModuleDescription &description);
};

namespace {

const char *outcome(bool succeeded, vtkSlicerVoxkilnLogic *logic) {
    static std::string kept;
    kept = logic->GetLastError();
    return succeeded ? nullptr : kept.c_str();
}

}  // namespace

extern "C" const char *register_nodes(vtkMRMLScalarVolumeNode *fixed,
                                      vtkMRMLScalarVolumeNode *moving, vtkMRMLTransformNode *output,
                                      int deformable, int cancel) {
    vtkNew<vtkSlicerVoxkilnLogic> logic;
    vtkNew<vtkCallbackCommand> canceller;
    canceller->SetCallback([](vtkObject *caller, unsigned long, void *, void *) {
        vtkSlicerVoxkilnLogic::SafeDownCast(caller)->Cancel();
    });
    if (cancel) logic->AddObserver(vtkCommand::ProgressEvent, canceller);
    voxkiln::RegistrationOptions options;
    if (deformable) options.model = VOXKILN_MODEL_DEFORMABLE;
    return outcome(logic->RegisterVolumes(fixed, moving, output, options), logic);
}

extern "C" const char *fill_node(vtkMRMLScalarVolumeNode *volume, const double *ras,
                                 vtkMRMLLabelMapVolumeNode *output) {
    vtkNew<vtkSlicerVoxkilnLogic> logic;
    return outcome(logic->Fill(volume, {ras[0], ras[1], ras[2]}, output), logic);
}

extern "C" int parse_description(const char *xml, vtkMRMLCommandLineModuleNode *node) {
    return ModuleDescriptionParser().Parse(xml, node->GetModuleDescription());
}

extern "C" void set_program(const char *interpreter, const char *script,
                            vtkMRMLCommandLineModuleNode *node) {
    ModuleDescription &description = node->GetModuleDescription();
    description.SetType("CommandLineModule");
    description.SetLocation(interpreter);
    description.SetTarget(script);
}
