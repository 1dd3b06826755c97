#include "VoxkilnModule.h"

ML_START_NAMESPACE

ML_ABSTRACT_MODULE_CLASS_SOURCE(VoxkilnModule, Module);

namespace {

ImageVector imageVector(const voxkiln::mevislab::Vector6 &v) {
    return ImageVector(v[0], v[1], v[2], v[3], v[4], v[5]);
}

MLDataType typeOf(const voxkiln::mevislab::Output &output) {
    for (const MLDataType type : {MLuint8Type, MLint8Type, MLuint16Type, MLint16Type, MLuint32Type,
                                  MLint32Type, MLfloatType, MLdoubleType}) {
        if (output.type == MLNameFromDataType(type)) return type;
    }
    throw std::invalid_argument("ML has no voxel type named " + output.type);
}

}  // namespace

VoxkilnModule::VoxkilnModule(int inputs, int outputs) : Module(inputs, outputs) {
    handleNotificationOff();
    update_ = addNotify("update");
    status_ = addString("status", "Press Update.");
    progress_ = addProgress("progress");
    handleNotificationOn();
}

// Any change drops the results, so that none is shown beside inputs that it was not made from.
void VoxkilnModule::handleNotification(Field *field) {
    if (busy_) return;  // The module's own writes come back here.
    busy_ = true;
    outputs_.clear();
    clearResultFields();
    progress_->setFloatValue(0);
    if (field == update_)
        update();
    else
        status_->setStringValue("Press Update.");
    touchOutputImageFields();
    busy_ = false;
}

void VoxkilnModule::update() {
    try {
        if (!device_) device_.emplace();
        outputs_ = compute(*device_, [this](double fraction) {
            progress_->setFloatValue(static_cast<float>(fraction));
            return true;
        });
        progress_->setFloatValue(1);
        status_->setStringValue(std::string("Done on ") + device_->info().name + ".");
    } catch (const std::exception &error) {
        device_.reset();  // It may have been lost.
        status_->setStringValue(std::string("Failed: ") + error.what());
    }
}

voxkiln::mevislab::Input VoxkilnModule::input(int index) {
    PagedImage *image = getUpdatedInputImage(index);
    if (!image) throw std::invalid_argument("input" + std::to_string(index) + " has no image");
    const ImageVector extent = image->getImageExtent();
    const auto tile = [this, image](const auto &first, const auto &last) {
        void *voxels = nullptr;
        const MLErrorCode code = getTile(image, SubImageBox(imageVector(first), imageVector(last)),
                                         image->getDataType(), &voxels);
        std::shared_ptr<const void> owner(voxels, [this](void *data) {
            if (data) freeTile(data);
        });
        if (code != ML_RESULT_OK) throw std::runtime_error(MLGetErrorCodeDescription(code));
        return owner;
    };
    return {{extent.x, extent.y, extent.z, extent.c, extent.t, extent.u},
            voxkiln::mevislab::from_ml(image->getVoxelToWorldMatrix()),
            MLNameFromDataType(image->getDataType()),
            tile};
}

void VoxkilnModule::calculateOutputImageProperties(int outputIndex, PagedImage *outputImage) {
    if (static_cast<size_t>(outputIndex) >= outputs_.size()) {
        outputImage->setInvalid();
        return;
    }
    const voxkiln::mevislab::Output &output = outputs_[outputIndex];
    // The first input's DICOM tags, such as its rescaling, do not describe these voxels.
    outputImage->getImagePropertyContainer().clear();
    outputImage->setImageExtent(imageVector(output.extent));
    outputImage->setPageExtent(ImageVector(output.extent[0], output.extent[1], 1, 1, 1, 1));
    outputImage->setDataType(typeOf(output));
    outputImage->setMinVoxelValue(output.min);
    outputImage->setMaxVoxelValue(output.max);
    outputImage->setVoxelToWorldMatrix(voxkiln::mevislab::to_ml<Matrix4>(output.voxel_to_world));
}

// An empty box: a page needs no input.
SubImageBox VoxkilnModule::calculateInputSubImageBox(int, const SubImageBox &, int) {
    return SubImageBox();
}

void VoxkilnModule::calculateOutputSubImage(SubImage *page, int outputIndex, SubImage *) {
    const voxkiln::mevislab::Output &output = outputs_.at(outputIndex);
    const SubImage whole(SubImageBox(imageVector(output.extent)), typeOf(output),
                         output.voxels.get());
    page->copySubImage(whole);
}

ML_END_NAMESPACE
