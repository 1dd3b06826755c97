#include "transform_file.hpp"

#include <itkTransformFileReader.h>
#include <itkTransformFileWriter.h>
#include <itkTransformIOFactory.h>

#include <voxkiln_itk.hpp>

#include "apart.hpp"
#include "itk_errors.hpp"
#include "whole_file.hpp"

namespace {

bool names_transform(const std::string &path) {
    return itk::TransformIOFactoryTemplate<double>::CreateTransformIO(
               path.c_str(), itk::IOFileModeEnum::WriteMode) != nullptr;
}

itk::TransformFileReaderTemplate<double>::TransformListType read_list(const std::string &path) {
    if (!names_transform(path))
        throw std::runtime_error("a transform's name must end in .h5, .tfm or .mat, in lower case");
    require_whole_transform(path);
    const auto reader = itk::TransformFileReaderTemplate<double>::New();
    reader->SetFileName(path);
    reader->Update();
    return *reader->GetTransformList();
}

}  // namespace

voxkiln::Transform read_transform(const voxkiln::Device &device, const std::string &path) {
    const auto list = reading_with_itk(path, [&] { return read_list(path); });
    return about(path, [&] {
        // A composite transform is followed by its parts.
        if (list.empty() || (list.size() > 1 &&
                             list.front()->GetNameOfClass() != std::string("CompositeTransform"))) {
            throw std::runtime_error("the file must hold one transform, or a composite one");
        }
        const auto *first = list.front().GetPointer();
        if (const auto *flat = dynamic_cast<const itk::Transform<double, 2, 2> *>(first))
            return voxkiln::from_itk<2>(device, *flat);
        if (const auto *solid = dynamic_cast<const itk::Transform<double, 3, 3> *>(first))
            return voxkiln::from_itk<3>(device, *solid);
        throw std::runtime_error("the transform is neither 2D nor 3D");
    });
}

TransformOutput::TransformOutput(Outputs &outputs, const std::string &path, bool has_field)
    : outputs_(outputs), path_(path) {
    if (path.empty()) return;
    // MATLAB's format cannot hold a composite transform.
    if (!names_transform(path) ||
        (has_field && std::filesystem::path(path).extension() == ".mat")) {
        throw std::runtime_error(
            path + ": ITK does not write this transform with this ending; try .h5 or .tfm");
    }
    outputs.reserve(path);
}

std::function<void()> TransformOutput::download(const voxkiln::Transform &transform,
                                                unsigned dimensions) const {
    itk::TransformBaseTemplate<double>::Pointer copy;
    if (dimensions == 2)
        copy = voxkiln::to_itk<2>(transform);
    else
        copy = voxkiln::to_itk<3>(transform);
    return [*this, copy] {
        outputs_.write(path_, [&](const std::string &staged) {
            const auto writer = itk::TransformFileWriterTemplate<double>::New();
            writer->SetInput(copy);
            writer->SetFileName(staged);
            require_written_apart([&] {
                writer->Update();
                const auto list = read_list(staged);
                return !list.empty() &&
                       list.front()->GetNumberOfParameters() == copy->GetNumberOfParameters();
            });
        });
    };
}
