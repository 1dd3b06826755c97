// Registers input1, the moving image, onto input0, the fixed one.
#pragma once

#include "VoxkilnModule.h"

ML_START_NAMESPACE

class VoxkilnRegistration : public VoxkilnModule {
public:
    VoxkilnRegistration();

private:
    std::vector<voxkiln::mevislab::Output> compute(const voxkiln::Device &device,
                                                   const voxkiln::Progress &progress) override;
    void clearResultFields() override { setMatrix(voxkiln::identity); }
    void setMatrix(const voxkiln::Matrix &movingToFixed);

    EnumField *model_, *metric_, *preset_;
    IntField *fixedTimePoint_, *movingTimePoint_;
    DoubleField *fillValue_;
    MatrixField *matrix_, *inventorMatrix_;

    ML_MODULE_CLASS_HEADER(VoxkilnRegistration)
};

ML_END_NAMESPACE
