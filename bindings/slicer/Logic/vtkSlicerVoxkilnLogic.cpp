#include "vtkSlicerVoxkilnLogic.h"

#include <vtkMRMLLabelMapVolumeNode.h>
#include <vtkMRMLScalarVolumeNode.h>
#include <vtkMRMLTransformNode.h>
#include <vtkObjectFactory.h>
#include <vtkOrientedGridTransform.h>

#include <voxkiln_vtk.hpp>

namespace {

void require(bool holds, const std::string &cause) {
    if (!holds) throw std::invalid_argument(cause);
}

std::string name_of(vtkMRMLNode &node) {
    return '"' + std::string(node.GetName() ? node.GetName() : "") + '"';
}

// From a node's own RAS to where Slicer shows it.
vtkSmartPointer<vtkMatrix4x4> to_world(vtkMRMLTransformableNode &node) {
    auto matrix = vtkSmartPointer<vtkMatrix4x4>::New();
    if (auto *parent = node.GetParentTransformNode()) {
        require(parent->IsTransformToWorldLinear(),
                name_of(node) + " is under a transform that is not linear; harden it first");
        parent->GetMatrixTransformToWorld(matrix);
    }
    return matrix;
}

bool is_under(vtkMRMLTransformableNode &node, vtkMRMLTransformNode *transform) {
    auto *parent = node.GetParentTransformNode();
    return parent && (parent == transform || is_under(*parent, transform));
}

// Slicer can save only its own class of grid transform, which keeps the direction apart.
vtkSmartPointer<vtkOrientedGridTransform> field_of(const voxkiln::Transform &transform) {
    const auto field = voxkiln::field_to_vtk(transform);
    vtkNew<vtkMatrix4x4> direction;
    for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 3; ++column)
            direction->SetElement(row, column,
                                  field->GetDirectionMatrix()->GetElement(row, column));
    }
    field->SetDirectionMatrix(vtkNew<vtkMatrix3x3>());
    auto grid = vtkSmartPointer<vtkOrientedGridTransform>::New();
    grid->SetDisplacementGridData(field);
    grid->SetGridDirectionMatrix(direction);
    grid->SetInterpolationModeToLinear();
    return grid;
}

// From the world to the moving volume's own RAS, which makes it Slicer's transform from the parent.
vtkSmartPointer<vtkAbstractTransform> from_parent(const voxkiln::Transform &transform,
                                                  vtkMatrix4x4 *moving_to_world) {
    auto linear = vtkSmartPointer<vtkTransform>::New();
    double rows[16];
    vtkMatrix4x4::Invert(moving_to_world->GetData(), rows);
    vtkMatrix4x4::Multiply4x4(rows, transform.matrix().data(), rows);
    linear->SetMatrix(rows);
    if (!transform.has_field()) return linear;

    auto both = vtkSmartPointer<vtkGeneralTransform>::New();
    both->PostMultiply();
    both->Concatenate(field_of(transform));
    both->Concatenate(linear);
    return both;
}

}  // namespace

bool vtkSlicerVoxkilnLogic::RegisterVolumes(vtkMRMLScalarVolumeNode *fixed,
                                            vtkMRMLScalarVolumeNode *moving,
                                            vtkMRMLTransformNode *output,
                                            const voxkiln::RegistrationOptions &options) {
    return Attempt([&](const voxkiln::Progress &progress) {
        require(fixed && moving && output && fixed != moving, "give two volumes and a transform");
        require(!is_under(*fixed, output), name_of(*output) + " would move the fixed volume");
        const auto start = to_world(*moving);
        voxkiln::Registration registration(Upload(*fixed), options);
        registration.start(Upload(*moving));
        registration.run(progress);
        const auto result = from_parent(registration.transform(), start);

        output->SetAndObserveTransformNodeID(nullptr);
        output->SetAndObserveTransformFromParent(result);
        moving->SetAndObserveTransformNodeID(output->GetID());
    });
}

bool vtkSlicerVoxkilnLogic::Fill(vtkMRMLScalarVolumeNode *volume, const voxkiln::Point &ras,
                                 vtkMRMLLabelMapVolumeNode *output,
                                 const voxkiln::SegmentationOptions &options) {
    return Attempt([&](const voxkiln::Progress &progress) {
        require(volume && output && volume != output, "give a volume, and another as the output");
        const voxkiln::Image image = Upload(*volume);
        voxkiln::Segmentation segmentation(image);
        segmentation.start({voxkiln::seed_at(image.geometry(), ras)}, options);
        segmentation.run(progress);
        vtkNew<vtkMatrix4x4> ijk_to_ras, from_world;
        const auto mask = voxkiln::to_vtk(segmentation.mask(), *ijk_to_ras);
        vtkMatrix4x4::Invert(to_world(*volume), from_world);
        vtkMatrix4x4::Multiply4x4(from_world, ijk_to_ras, ijk_to_ras);

        output->SetIJKToRASMatrix(ijk_to_ras);
        output->SetAndObserveImageData(mask);
        output->SetAndObserveTransformNodeID(volume->GetTransformNodeID());
        output->CreateDefaultDisplayNodes();
    });
}

bool vtkSlicerVoxkilnLogic::Attempt(const std::function<void(const voxkiln::Progress &)> &job) {
    cancelled_ = false;
    error_.clear();
    try {
        job([this](double fraction) {
            InvokeEvent(vtkCommand::ProgressEvent, &fraction);
            return !cancelled_;
        });
        return true;
    } catch (const std::exception &error) {
        error_ = error.what();
        return false;
    }
}

voxkiln::Image vtkSlicerVoxkilnLogic::Upload(vtkMRMLScalarVolumeNode &volume) {
    require(volume.GetImageData() != nullptr, name_of(volume) + " has no voxels");
    vtkNew<vtkMatrix4x4> ijk_to_world;
    volume.GetIJKToRASMatrix(ijk_to_world);
    vtkMatrix4x4::Multiply4x4(to_world(volume), ijk_to_world, ijk_to_world);
    if (!device_) device_.emplace(voxkiln::DeviceOptions());
    return voxkiln::from_vtk(*device_, *volume.GetImageData(), *ijk_to_world);
}

vtkStandardNewMacro(vtkSlicerVoxkilnLogic)
