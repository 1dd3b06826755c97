// What the modules share: a device, the Update button, and outputs that are served from memory.
#pragma once

#include <mlModuleIncludes.h>

#include <optional>
#include <voxkiln_mevislab.hpp>

ML_START_NAMESPACE

class VoxkilnModule : public Module {
public:
    void handleNotification(Field *field) override;
    void calculateOutputImageProperties(int outputIndex, PagedImage *outputImage) override;
    SubImageBox calculateInputSubImageBox(int, const SubImageBox &, int) override;
    void calculateOutputSubImage(SubImage *page, int outputIndex, SubImage *) override;

protected:
    VoxkilnModule(int inputs, int outputs);

    // Sets the result fields and returns the first output images, or throws.
    virtual std::vector<voxkiln::mevislab::Output> compute(const voxkiln::Device &device,
                                                           const voxkiln::Progress &progress) = 0;
    virtual void clearResultFields() = 0;

    voxkiln::mevislab::Input input(int index);

private:
    void update();

    NotifyField *update_;
    StringField *status_;
    ProgressField *progress_;
    bool busy_ = false;
    std::optional<voxkiln::Device> device_;
    std::vector<voxkiln::mevislab::Output> outputs_;

    ML_MODULE_CLASS_HEADER(VoxkilnModule)
};

ML_END_NAMESPACE
