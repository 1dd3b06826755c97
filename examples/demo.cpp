// Registers, segments and reconstructs a T1 head, checks each result against a known answer, and
// draws them. Usage: voxkiln-demo COLIN27.nii.gz PICTURE.png
#include <itkConnectedThresholdImageFilter.h>
#include <itkImageFileReader.h>
#include <itkImageFileWriter.h>
#include <itkRGBPixel.h>
#include <itkResampleImageFilter.h>

#include <chrono>
#include <cstdio>
#include <random>
#include <voxkiln_itk.hpp>

namespace {

using Volume = itk::Image<float, 3>;
using Colour = std::array<float, 3>;
using Complex = std::complex<float>;

// Colin27's white matter: a voxel in it, and its intensities.
constexpr itk::Index<3> SEED{{64, 110, 100}};
constexpr double WHITE_MATTER[] = {100, 130};
constexpr int SHOWN_SLICE = 90;

// A grid of panels, each one axial slice.
class Picture {
public:
    Picture(const Volume &volume, int columns, int rows)
        : width_(static_cast<int>(volume.GetBufferedRegion().GetSize(0))),
          height_(static_cast<int>(volume.GetBufferedRegion().GetSize(1))) {
        image_->SetRegions(itk::Size<2>{
            {static_cast<size_t>(columns * width_), static_cast<size_t>(rows * height_)}});
        image_->Allocate(true);
    }

    // `colour` takes the offset of a voxel in its slice.
    template <class Paint>
    void draw(int column, int row, Paint colour) {
        for (int n = 0; n < width_ * height_; ++n) {
            const Colour value = colour(n);
            auto &pixel = image_->GetPixel(
                {{column * width_ + n % width_, (row + 1) * height_ - 1 - n / width_}});
            for (unsigned i = 0; i < 3; ++i)
                pixel[i] = static_cast<uint8_t>(std::clamp(1.7f * value[i], 0.0f, 255.0f));
        }
    }

    template <class T>
    const T *shown(const itk::Image<T, 3> &volume) const {
        return volume.GetBufferPointer() + SHOWN_SLICE * width_ * height_;
    }

    void write(const char *path) const { itk::WriteImage(image_, path); }

private:
    int width_, height_;
    itk::Image<itk::RGBPixel<uint8_t>, 2>::Pointer image_ =
        itk::Image<itk::RGBPixel<uint8_t>, 2>::New();
};

std::mt19937 generator(1);

float noise(float deviation) { return std::normal_distribution<float>(0, deviation)(generator); }

// The head under a transform, by ITK, with noise.
Volume::Pointer scan(const Volume &head, const itk::Transform<double, 3, 3> &transform) {
    const auto resample = itk::ResampleImageFilter<Volume, Volume>::New();
    resample->SetInput(&head);
    resample->SetTransform(&transform);
    resample->SetOutputParametersFromImage(&head);
    resample->Update();
    float *voxels = resample->GetOutput()->GetBufferPointer();
    for (size_t i = 0; i < head.GetBufferedRegion().GetNumberOfPixels(); ++i) voxels[i] += noise(4);
    return resample->GetOutput();
}

// From host memory to host memory, and with the pipelines that a first call must make.
template <class Job>
double seconds(Job job) {
    const auto start = std::chrono::steady_clock::now();
    job();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Prints one line, and returns whether the figure is below its limit.
bool report(const char *job, double time, const char *measure, double figure, double limit) {
    std::printf("%-30s %6.2f s   %-38s %.3f%s\n", job, time, measure, figure,
                figure <= limit ? "" : "   TOO HIGH");
    std::fflush(stdout);
    return figure <= limit;
}

bool show_registration(const voxkiln::Device &device, const Volume &head, const Volume &moving,
                       const itk::Transform<double, 3, 3> &truth,
                       const voxkiln::RegistrationOptions &options, const char *name, double limit,
                       Picture &picture, int column) {
    const auto fixed = scan(head, truth);
    voxkiln::Transform transform;
    Volume::Pointer aligned;
    const double time = seconds([&] {
        const auto image = voxkiln::from_itk(device, moving);
        voxkiln::Registration registration(voxkiln::from_itk(device, *fixed), options);
        registration.start(image);
        registration.run();
        transform = registration.transform();
        aligned =
            voxkiln::to_itk<float, 3>(transform.resample(image, voxkiln::geometry_of<3>(*fixed)));
    });

    const auto found = voxkiln::to_itk<3>(transform);
    double sum = 0, count = 0;
    for (size_t n = 0; n < head.GetBufferedRegion().GetNumberOfPixels(); n += 997) {
        if (fixed->GetBufferPointer()[n] < 40) continue;
        const auto point =
            head.TransformIndexToPhysicalPoint<double>(head.ComputeIndex(static_cast<long>(n)));
        sum += found->TransformPoint(point).EuclideanDistanceTo(truth.TransformPoint(point));
        ++count;
    }
    // Magenta and green add up to grey where the images agree.
    for (const int row : {0, 1}) {
        const float *magenta = picture.shown(*fixed),
                    *green = picture.shown(row == 0 ? moving : *aligned);
        picture.draw(column, row, [&](int n) { return Colour{magenta[n], green[n], magenta[n]}; });
    }
    return report(name, time, "mean error, mm", sum / count, limit);
}

// 10° and 10 mm.
itk::AffineTransform<double, 3>::Pointer rigid_motion() {
    auto motion = itk::AffineTransform<double, 3>::New();
    motion->Rotate3D(itk::Vector<double, 3>(std::array<double, 3>{0.3, 0.2, 1}.data()),
                     10 * M_PI / 180);
    motion->Translate(itk::Vector<double, 3>(std::array<double, 3>{8, -5.6, 2.2}.data()));
    return motion;
}

// Waves of about 3 mm.
itk::Transform<double, 3, 3>::Pointer smooth_warp(const Volume &head) {
    const auto field = itk::Image<itk::Vector<double, 3>, 3>::New();
    field->CopyInformation(&head);
    field->SetRegions(head.GetBufferedRegion());
    field->Allocate();
    for (size_t n = 0; n < head.GetBufferedRegion().GetNumberOfPixels(); ++n) {
        const auto index = head.ComputeIndex(static_cast<long>(n));
        for (unsigned axis = 0; axis < 3; ++axis)
            field->GetBufferPointer()[n][axis] =
                2.5 * std::sin(static_cast<double>(index[(axis + 1) % 3]) / 20 + axis);
    }
    const auto warp = itk::DisplacementFieldTransform<double, 3>::New();
    warp->SetDisplacementField(field);
    return warp.GetPointer();
}

// The truth is ITK's flood fill of the head without noise.
bool show_segmentation(const voxkiln::Device &device, const Volume &head, const Volume &noisy,
                       Picture &picture) {
    using Mask = itk::Image<uint8_t, 3>;
    const auto flood = itk::ConnectedThresholdImageFilter<Volume, Mask>::New();
    flood->SetInput(&head);
    flood->SetSeed(SEED);
    flood->SetLower(static_cast<float>(WHITE_MATTER[0]));
    flood->SetUpper(static_cast<float>(WHITE_MATTER[1]));
    flood->Update();

    bool good = true;
    for (const auto &[front, name] : {std::pair{VOXKILN_FRONT_LEVEL_SET, "white matter, level set"},
                                      {VOXKILN_FRONT_FILL, "white matter, fill"}}) {
        voxkiln::SegmentationOptions options;
        options.front = front;
        options.speed = VOXKILN_SPEED_WINDOW;
        std::copy_n(WHITE_MATTER, 2, options.window);
        Mask::Pointer mask;
        const double time = seconds([&] {
            voxkiln::Segmentation segmentation(voxkiln::from_itk(device, noisy));
            segmentation.start({{{SEED[0], SEED[1], SEED[2]}, 3}}, options);
            segmentation.run();
            mask = voxkiln::to_itk<uint8_t, 3>(segmentation.mask());
        });
        double differing = 0, both = 0;
        for (size_t n = 0; n < head.GetBufferedRegion().GetNumberOfPixels(); ++n) {
            differing += mask->GetBufferPointer()[n] != flood->GetOutput()->GetBufferPointer()[n];
            both += mask->GetBufferPointer()[n] + flood->GetOutput()->GetBufferPointer()[n];
        }
        good &= report(name, time, "1 - Dice with a noise-free flood fill", differing / both, 0.15);
        const float *grey = picture.shown(noisy);
        const uint8_t *inside = picture.shown(*mask);
        picture.draw(2, 0, [&](int n) { return Colour{grey[n], grey[n], grey[n]}; });
        picture.draw(2, 1, [&](int n) {
            return inside[n] ? Colour{1.3f * grey[n], 0.8f * grey[n], 0}
                             : Colour{grey[n], grey[n], grey[n]};
        });
    }
    return good;
}

// One slice from 64 noisy spokes, a fifth of what it needs. The k-space is the direct sum.
bool show_reconstruction(const voxkiln::Device &device, const Volume &head, Picture &picture) {
    const auto size = head.GetBufferedRegion().GetSize();
    const size_t width = size[0], height = size[1], spokes = 64, readout = 2 * height;
    const float *truth = picture.shown(head);
    std::vector<float> trajectory;
    std::vector<Complex> kspace;
    for (size_t m = 0; m < spokes * readout; ++m) {
        const auto k = (static_cast<double>(m % readout) / static_cast<double>(readout) - 0.5) *
                       std::polar(1.0, M_PI * static_cast<double>(m / readout) / spokes);
        trajectory.insert(trajectory.end(),
                          {static_cast<float>(k.real()), static_cast<float>(k.imag())});
        const auto wave = [](double cycles, size_t side) {
            std::vector<Complex> values(side);
            for (size_t n = 0; n < side; ++n)
                values[n] = std::polar(
                    1 / std::sqrt(static_cast<double>(side)),
                    -2 * M_PI * cycles * (static_cast<double>(n) - static_cast<double>(side / 2)));
            return values;
        };
        const auto along_x = wave(k.real(), width), along_y = wave(k.imag(), height);
        Complex sum{noise(3), noise(3)};
        for (size_t y = 0; y < height; ++y)
            sum += along_y[y] *
                   std::inner_product(along_x.begin(), along_x.end(), truth + y * width, Complex{});
        kspace.push_back(sum);
    }

    voxkiln::NufftOptions plan;
    plan.size[0] = width;
    plan.size[1] = height;
    plan.components = 2;
    plan.units = VOXKILN_UNITS_CYCLES_PER_PIXEL;
    bool good = true;
    for (const int row : {0, 1}) {
        voxkiln::ReconstructionOptions options;
        options.solver = row == 0 ? VOXKILN_SOLVER_GRIDDING : VOXKILN_SOLVER_TV;
        std::vector<Complex> image;
        const double time = seconds([&] {
            voxkiln::Reconstruction reconstruction(voxkiln::Nufft({device, trajectory}, plan),
                                                   {device, kspace}, options);
            reconstruction.run();
            image = reconstruction.image().values<Complex>();
        });
        double misfit = 0, energy = 0;
        for (size_t n = 0; n < image.size(); ++n)
            misfit += std::norm(image[n] - truth[n]), energy += truth[n] * truth[n];
        good &= report(row == 0 ? "64 spokes, gridding" : "64 spokes, total variation", time,
                       "relative error", std::sqrt(misfit / energy), row == 0 ? 0.3 : 0.08);
        picture.draw(3, row, [&](int n) {
            const float grey = std::abs(image[static_cast<size_t>(n)]);
            return Colour{grey, grey, grey};
        });
    }
    return good;
}

}  // namespace

int main(int argc, char **argv) try {
    if (argc != 3) throw std::invalid_argument("usage: voxkiln-demo COLIN27.nii.gz PICTURE.png");
    const voxkiln::Device device;
    std::printf("Device: %s, %s\n\n", device.info().name, device.info().driver);
    const auto head = itk::ReadImage<Volume>(argv[1]);
    const auto noisy = scan(*head, *itk::AffineTransform<double, 3>::New());
    Picture picture(*head, 4, 2);

    voxkiln::RegistrationOptions options;
    bool good = show_registration(device, *head, *noisy, *rigid_motion(), options,
                                  "rigid registration", 0.05, picture, 0);
    options.model = VOXKILN_MODEL_DEFORMABLE;
    good &= show_registration(device, *head, *noisy, *smooth_warp(*head), options,
                              "deformable registration", 0.4, picture, 1);
    good &= show_segmentation(device, *head, *noisy, picture);
    good &= show_reconstruction(device, *head, picture);
    picture.write(argv[2]);
    std::printf(
        "\nWrote %s: rigid, deformable, white matter and reconstruction, before and after.\n",
        argv[2]);
    return good ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
