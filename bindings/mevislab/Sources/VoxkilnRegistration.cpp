#include "VoxkilnRegistration.h"

ML_START_NAMESPACE

namespace host = voxkiln::mevislab;

ML_MODULE_CLASS_SOURCE(VoxkilnRegistration, VoxkilnModule);

VoxkilnRegistration::VoxkilnRegistration() : VoxkilnModule(2, 2) {
    // Each list is in the order of voxkiln.h's values.
    using Names = std::vector<std::string>;
    handleNotificationOff();
    model_ = addEnum("model", Names{"Rigid", "Affine", "Deformable"});
    metric_ = addEnum("metric", Names{"Default", "SSD", "LNCC", "MI"});
    preset_ = addEnum("preset", Names{"SameSubject", "InterSubject"});
    fixedTimePoint_ = addInt("fixedTimePoint", 0);
    movingTimePoint_ = addInt("movingTimePoint", 0);
    fillValue_ = addDouble("fillValue", 0);
    matrix_ = addMatrix("linearMovingToFixed");
    inventorMatrix_ = addMatrix("linearMovingToFixedInventor");
    setMatrix(voxkiln::identity);
    handleNotificationOn();
}

std::vector<host::Output> VoxkilnRegistration::compute(const voxkiln::Device &device,
                                                       const voxkiln::Progress &progress) {
    const voxkiln::Image fixed = host::upload(device, input(0), fixedTimePoint_->getIntValue());
    const voxkiln::Image moving = host::upload(device, input(1), movingTimePoint_->getIntValue());
    voxkiln::RegistrationOptions options;
    options.model = model_->getEnumValue();
    options.metric = metric_->getEnumValue();
    options.preset = preset_->getEnumValue();
    voxkiln::Registration registration(fixed, options);
    registration.start(moving);
    registration.run(progress);

    const voxkiln::Transform transform = registration.transform();
    std::vector<host::Output> outputs{host::download<float>(transform.resample(
        moving, fixed.geometry(), VOXKILN_INTERPOLATION_LINEAR, fillValue_->getDoubleValue()))};
    if (transform.has_field()) outputs.push_back(host::displacements(transform, fixed.geometry()));
    setMatrix(host::moving_to_fixed(transform));
    return outputs;
}

void VoxkilnRegistration::setMatrix(const voxkiln::Matrix &movingToFixed) {
    matrix_->setMatrixValue(host::to_ml<Matrix4>(movingToFixed));
    inventorMatrix_->setMatrixValue(host::to_ml<Matrix4>(host::transposed(movingToFixed)));
}

ML_END_NAMESPACE
