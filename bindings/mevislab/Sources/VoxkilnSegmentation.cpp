#include "VoxkilnSegmentation.h"

#include <mlXMarkerList.h>

ML_START_NAMESPACE

namespace host = voxkiln::mevislab;

ML_MODULE_CLASS_SOURCE(VoxkilnSegmentation, VoxkilnModule);

VoxkilnSegmentation::VoxkilnSegmentation() : VoxkilnModule(1, 1) {
    handleNotificationOff();
    seeds_ = addBase("inputSeeds");
    seeds_->addAllowedType<XMarkerList>();
    // In the order of voxkiln.h's values.
    method_ = addEnum("method", std::vector<std::string>{"Fill", "LevelSet"});
    estimateWindow_ = addBool("estimateWindow", true);
    windowLow_ = addDouble("windowLow", 0);
    windowHigh_ = addDouble("windowHigh", 0);
    leakRadius_ = addDouble("leakRadius", 0);
    timePoint_ = addInt("timePoint", 0);
    volume_ = addDouble("volume", 0);
    failedSeeds_ = addInt("failedSeeds", 0);
    handleNotificationOn();
}

std::vector<host::Output> VoxkilnSegmentation::compute(const voxkiln::Device &device,
                                                       const voxkiln::Progress &progress) {
    const MLint time_point = timePoint_->getIntValue();
    const voxkiln::Image image = host::upload(device, input(0), time_point);
    voxkiln::SegmentationOptions options;
    options.front = method_->getEnumValue();
    options.leak_radius = leakRadius_->getDoubleValue();
    if (!estimateWindow_->getBoolValue()) {
        options.speed = VOXKILN_SPEED_WINDOW;
        options.window[0] = windowLow_->getDoubleValue();
        options.window[1] = windowHigh_->getDoubleValue();
    }
    voxkiln::Segmentation segmentation(image);
    segmentation.start(host::seeds_of(markers(), image.geometry(), time_point), options);
    segmentation.run(progress);

    const host::Output mask = host::download<uint8_t>(segmentation.mask());
    const voxkiln_segmentation_report report = segmentation.report();
    volume_->setDoubleValue(report.volume);
    failedSeeds_->setIntValue(static_cast<MLint>(report.failed_seeds));
    return {mask};
}

void VoxkilnSegmentation::clearResultFields() {
    volume_->setDoubleValue(0);
    failedSeeds_->setIntValue(0);
}

std::vector<host::Marker> VoxkilnSegmentation::markers() const {
    const XMarkerList *list = mlbase_cast<XMarkerList *>(seeds_->getBaseValue());
    if (!list) throw std::invalid_argument("inputSeeds has no XMarkerList");
    std::vector<host::Marker> positions;
    for (const XMarker &marker : *list) {
        const auto &at = marker.pos;
        positions.push_back({at[0], at[1], at[2], at[3], at[4], at[5]});
    }
    return positions;
}

ML_END_NAMESPACE
