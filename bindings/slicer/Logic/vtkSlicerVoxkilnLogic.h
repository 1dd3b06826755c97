// An example of a loadable module's logic: registration and a fill on Slicer's nodes, in C++.
#pragma once

#include <vtkSlicerModuleLogic.h>

#include <optional>
#include <voxkiln.hpp>

#include "vtkSlicerVoxkilnModuleLogicExport.h"

class vtkMRMLLabelMapVolumeNode;
class vtkMRMLScalarVolumeNode;
class vtkMRMLTransformNode;

// Volumes count where Slicer shows them, and a parent transform that is not linear is refused.
// A job invokes vtkCommand::ProgressEvent with a double from 0 to 1. If it fails or is cancelled it
// returns false, changes no node, and leaves the cause in GetLastError().
class VTK_SLICER_VOXKILN_MODULE_LOGIC_EXPORT vtkSlicerVoxkilnLogic : public vtkSlicerModuleLogic {
public:
    static vtkSlicerVoxkilnLogic *New();

    // Aligns `moving` with `fixed`, and puts it under `output`, which includes its former parent.
    bool RegisterVolumes(vtkMRMLScalarVolumeNode *fixed, vtkMRMLScalarVolumeNode *moving,
                         vtkMRMLTransformNode *output,
                         const voxkiln::RegistrationOptions &options = {});

    // Grows a region from a point of the world. `output` takes the volume's grid and parent.
    bool Fill(vtkMRMLScalarVolumeNode *volume, const voxkiln::Point &ras,
              vtkMRMLLabelMapVolumeNode *output, const voxkiln::SegmentationOptions &options = {});

    // For an observer of the progress to call.
    void Cancel() { cancelled_ = true; }
    const std::string &GetLastError() const { return error_; }

protected:
    vtkSlicerVoxkilnLogic() = default;

private:
    bool Attempt(const std::function<void(const voxkiln::Progress &)> &job);
    voxkiln::Image Upload(vtkMRMLScalarVolumeNode &volume);

    // Opened on first use, so that Slicer starts without a Vulkan driver.
    std::optional<voxkiln::Device> device_;
    std::string error_;
    bool cancelled_ = false;

public:
    vtkTypeMacro(vtkSlicerVoxkilnLogic, vtkSlicerModuleLogic)
};
