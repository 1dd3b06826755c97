// voxkiln segment.
#include <iostream>

#include "commands.hpp"
#include "image_file.hpp"
#include "session.hpp"

void SegmentCommand::run(Session &session) const {
    const HostImage host = read_image(image);
    const HostImage others[] = {read_image(seed_mask), read_image(barrier), read_image(region),
                                read_image(speed)};
    const ImageOutput mask_file(session, output, host.geometry, host.dimensions, VOXKILN_UINT8),
        field_file(session, field, host.geometry, host.dimensions, VOXKILN_FLOAT32);
    std::vector<voxkiln_seed> planted;
    for (const auto &index : seeds) {
        if (index.size() == 2 && host.geometry.size[2] > 1)
            throw std::runtime_error("--seed: the image is 3D, so a seed is I,J,K");
        planted.push_back({{index[0], index[1], index.size() > 2 ? index[2] : 0}, seed_radius});
    }

    session.start_clock();
    const auto &device = session.device();
    const voxkiln::Image uploaded[] = {others[0].upload(device), others[1].upload(device),
                                       others[2].upload(device), others[3].upload(device)};
    auto request = options;
    request.seed_mask = uploaded[0].get();
    request.barrier = uploaded[1].get();
    request.region = uploaded[2].get();
    request.speed_image = uploaded[3].get();
    voxkiln::Segmentation segmentation(host.upload(device));
    segmentation.start(planted, request);
    segmentation.run(session.progress());
    const HostImage mask = mask_file.download(segmentation.mask());
    const HostImage surface = field_file ? field_file.download(segmentation.field()) : HostImage{};
    session.stop_clock();

    mask_file.write(mask);
    field_file.write(surface);
    const auto report = segmentation.report();
    const auto failed = segmentation.failed_seeds();
    for (const uint32_t seed : failed)
        std::cerr << "voxkiln: seed " << seed << " (counting from 0) could not grow\n";
    session.report("iterations", report.steps);
    session.report("converged", report.active == 0);
    session.report("updates", report.updates);
    session.report("voxels", report.voxels);
    session.report("volume", report.volume);
    if (options.speed <= VOXKILN_SPEED_WINDOW)
        session.report("window", std::vector<double>{report.window[0], report.window[1]});
    session.report("failed_seeds", failed);
    session.report("active_counts", segmentation.history());
}
