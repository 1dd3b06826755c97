#include "ismrmrd_file.hpp"

#include <hdf5.h>
#include <ismrmrd/dataset.h>
#include <ismrmrd/xml.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "crash_notice.hpp"
#include "session.hpp"

namespace {

using ISMRMRD::Acquisition;
using Vector = std::array<double, 3>;

// A trajectory is taken to have the units in which it reaches this share of the band's edge.
constexpr double LEAST_REACH = 0.6, MOST_REACH = 1.25;

bool is_imaging(Acquisition &readout) {
    using namespace ISMRMRD;
    const auto others = {
        ISMRMRD_ACQ_IS_NOISE_MEASUREMENT, ISMRMRD_ACQ_IS_PARALLEL_CALIBRATION,
        ISMRMRD_ACQ_IS_NAVIGATION_DATA,   ISMRMRD_ACQ_IS_PHASECORR_DATA,
        ISMRMRD_ACQ_IS_HPFEEDBACK_DATA,   ISMRMRD_ACQ_IS_DUMMYSCAN_DATA,
        ISMRMRD_ACQ_IS_RTFEEDBACK_DATA,   ISMRMRD_ACQ_IS_SURFACECOILCORRECTIONSCAN_DATA};
    return readout.isFlagSet(ISMRMRD_ACQ_IS_PARALLEL_CALIBRATION_AND_IMAGING) ||
           std::none_of(others.begin(), others.end(),
                        [&](auto flag) { return readout.isFlagSet(flag); });
}

std::vector<Acquisition> read_frame(ISMRMRD::Dataset &dataset, std::optional<size_t> frame) {
    std::map<std::array<uint16_t, 6>, std::vector<Acquisition>> frames;
    for (uint32_t i = 0, count = dataset.getNumberOfAcquisitions(); i < count; ++i) {
        Acquisition readout;
        dataset.readAcquisition(i, readout);
        const auto &at = readout.idx();
        if (is_imaging(readout))
            frames[{readout.encoding_space_ref(), at.repetition, at.set, at.phase, at.contrast,
                    at.slice}]
                .push_back(readout);
    }
    if (frames.empty()) throw std::runtime_error("it has no imaging data");
    if (frame ? *frame >= frames.size() : frames.size() > 1) {
        throw std::runtime_error("it holds " + std::to_string(frames.size()) +
                                 " images (slices, contrasts, phases, sets or repetitions); " +
                                 "choose one from 0 to " + std::to_string(frames.size() - 1) +
                                 " with --frame");
    }
    return std::move(std::next(frames.begin(), static_cast<long>(frame.value_or(0)))->second);
}

Vector size_of(const ISMRMRD::EncodingSpace &space) {
    return {std::max<double>(space.matrixSize.x, 1), std::max<double>(space.matrixSize.y, 1),
            std::max<double>(space.matrixSize.z, 1)};
}

// The voxel at the middle index lies at the readout's position, in LPS.
voxkiln::Geometry geometry_of(const ISMRMRD::EncodingSpace &space, Acquisition &readout) {
    const Vector size = size_of(space),
                 sides{space.fieldOfView_mm.x, space.fieldOfView_mm.y, space.fieldOfView_mm.z};
    const float *directions[] = {readout.read_dir(), readout.phase_dir(), readout.slice_dir()};
    const bool oriented = std::all_of(directions, directions + 3, [](const float *d) {
        return std::hypot(d[0], d[1], d[2]) > 0.5f;
    });
    voxkiln::Geometry geometry{};
    geometry.index_to_world[15] = 1;
    for (size_t row = 0; row < 3; ++row) {
        geometry.size[row] = static_cast<uint64_t>(size[row]);
        geometry.index_to_world[4 * row + 3] = readout.position()[row];
        for (size_t axis = 0; axis < 3; ++axis) {
            const double step = (oriented ? directions[axis][row] : row == axis) *
                                (sides[axis] > 0 ? sides[axis] / size[axis] : 1);
            geometry.index_to_world[4 * row + axis] = step;
            geometry.index_to_world[4 * row + 3] -= step * std::floor(size[axis] / 2);
        }
    }
    return geometry;
}

// The cycles per reconstructed field of view in one unit of the trajectory, along each axis.
Vector unit_of(const ISMRMRD::Encoding &encoding, std::optional<voxkiln_units> units,
               const ComplexArray &trajectory, size_t axes) {
    const Vector size = size_of(encoding.reconSpace), encoded = size_of(encoding.encodedSpace);
    const auto &seen = encoding.encodedSpace.fieldOfView_mm,
               &kept = encoding.reconSpace.fieldOfView_mm;
    // The encoded field of view is often larger along the readout.
    const auto share = [](double part, double whole) {
        return part > 0 && whole > 0 ? part / whole : 1;
    };
    const Vector cropped{share(kept.x, seen.x), share(kept.y, seen.y), share(kept.z, seen.z)};
    // Radial scans put their number of spokes in the encoded y, so x speaks for both in plane.
    const double pixels = encoded[0] * cropped[0] / size[0];
    const Vector band{size[0] * pixels, size[1] * pixels, encoded[2] * cropped[2]};
    const Vector radians{band[0] / (2 * M_PI), band[1] / (2 * M_PI), band[2] / (2 * M_PI)};
    if (units)
        return *units == VOXKILN_UNITS_CYCLES_PER_FOV ? Vector{1, 1, 1}
               : *units == VOXKILN_UNITS_RADIANS      ? radians
                                                      : band;

    double reach = 0;
    for (size_t i = 0; i < trajectory.values.size(); i += 3)
        reach = std::max<double>(reach, std::abs(trajectory.values[i].real()));
    for (const Vector &unit : {band, Vector{1, 1, 1}, radians,
                               Vector{cropped[0], cropped[0], axes == 3 ? cropped[2] : 1}}) {
        const double share_of_band = reach * unit[0] / (size[0] / 2);
        if (share_of_band >= LEAST_REACH && share_of_band <= MOST_REACH) return unit;
    }
    throw std::runtime_error("its trajectory reaches " + std::to_string(reach) +
                             ", which does not tell its units; give --units");
}

// libismrmrd opens a file for writing where it can, and adds to one that is not its own. It cannot
// while this holds the file open for reading.
class ReadOnlyFile {
public:
    explicit ReadOnlyFile(const std::string &path) {
        H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
        file_ = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
        if (file_ < 0)
            throw std::runtime_error(
                "HDF5 cannot open it, so it is truncated, in use, or not an ISMRMRD file");
    }
    ReadOnlyFile(const ReadOnlyFile &) = delete;
    ReadOnlyFile &operator=(const ReadOnlyFile &) = delete;
    ~ReadOnlyFile() { H5Fclose(file_); }
    bool has(const char *group) const { return H5Lexists(file_, group, H5P_DEFAULT) > 0; }

private:
    hid_t file_;
};

RawScan read_scan(const std::string &path, std::optional<voxkiln_units> units,
                  std::optional<size_t> frame) {
    const ReadOnlyFile file(path);
    if (!file.has("dataset")) throw std::runtime_error("it is HDF5, but has no ISMRMRD dataset");
    ISMRMRD::Dataset dataset(path.c_str(), "dataset", false);
    std::string xml;
    dataset.readHeader(xml);
    ISMRMRD::IsmrmrdHeader header;
    ISMRMRD::deserialize(xml.c_str(), header);
    auto readouts = read_frame(dataset, frame);
    const auto &encoding = header.encoding.at(readouts[0].encoding_space_ref());
    RawScan scan{{path, {}, {}}, {path, {}, {}}, geometry_of(encoding.reconSpace, readouts[0])};
    // A third component in 2D is a density weight. Two in 3D are a stack of planes.
    const size_t depth = scan.geometry.size[2],
                 axes = depth > 1 && readouts[0].trajectory_dimensions() > 2 ? 3 : 2;
    const auto &planes = encoding.encodingLimits.kspace_encoding_step_2;
    const double middle_plane =
        planes ? planes->center : std::floor(size_of(encoding.encodedSpace)[2] / 2);

    std::vector<std::vector<std::complex<float>>> coils(readouts[0].active_channels());
    for (auto &readout : readouts) {
        if (readout.trajectory_dimensions() < axes)
            throw std::runtime_error("its readouts carry no trajectory");
        if (readout.active_channels() != coils.size())
            throw std::runtime_error("its readouts differ in their number of coils");
        const auto plane =
            static_cast<float>(depth > 1 ? readout.idx().kspace_encode_step_2 - middle_plane : 0);
        for (uint16_t i = readout.discard_pre();
             i + readout.discard_post() < readout.number_of_samples(); ++i) {
            scan.trajectory.values.insert(
                scan.trajectory.values.end(),
                {readout.traj(0, i), readout.traj(1, i), axes == 3 ? readout.traj(2, i) : plane});
            for (uint16_t coil = 0; coil < coils.size(); ++coil)
                coils[coil].push_back(readout.data(i, coil));
        }
    }
    Vector unit = unit_of(encoding, units, scan.trajectory, axes);
    const auto &seen = encoding.encodedSpace.fieldOfView_mm,
               &kept = encoding.reconSpace.fieldOfView_mm;
    if (axes == 2) unit[2] = seen.z > 0 && kept.z > 0 ? kept.z / seen.z : 1;
    for (size_t i = 0; i < scan.trajectory.values.size(); ++i)
        scan.trajectory.values[i] *= static_cast<float>(unit[i % 3]);
    for (const auto &coil : coils)
        scan.kspace.values.insert(scan.kspace.values.end(), coil.begin(), coil.end());
    scan.trajectory.dimensions = dimensions_of({3, scan.trajectory.values.size() / 3});
    scan.kspace.dimensions = dimensions_of({1, scan.trajectory.dimensions[1], 1, coils.size()});
    return scan;
}

}  // namespace

RawScan read_ismrmrd(const std::string &path, std::optional<voxkiln_units> units,
                     std::optional<size_t> frame) {
    // Its errors reach us as exceptions as well.
    ISMRMRD::ismrmrd_set_error_handler([](const char *, int, const char *, int, const char *) {});
    return about(path, [&] {
        if (!std::filesystem::is_regular_file(path))
            throw std::runtime_error(
                "there is no such ISMRMRD file; BART data needs both TRAJ and KSPACE");
        const CrashNotice notice(path);
        return read_scan(path, units, frame);
    });
}
