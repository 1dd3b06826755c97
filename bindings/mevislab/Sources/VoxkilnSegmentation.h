// Grows a mask in input0 from the markers at inputSeeds.
#pragma once

#include "VoxkilnModule.h"

ML_START_NAMESPACE

class VoxkilnSegmentation : public VoxkilnModule {
public:
    VoxkilnSegmentation();

private:
    std::vector<voxkiln::mevislab::Output> compute(const voxkiln::Device &device,
                                                   const voxkiln::Progress &progress) override;
    void clearResultFields() override;
    std::vector<voxkiln::mevislab::Marker> markers() const;

    BaseField *seeds_;
    EnumField *method_;
    BoolField *estimateWindow_;
    DoubleField *windowLow_, *windowHigh_, *leakRadius_, *volume_;
    IntField *timePoint_, *failedSeeds_;

    ML_MODULE_CLASS_HEADER(VoxkilnSegmentation)
};

ML_END_NAMESPACE
