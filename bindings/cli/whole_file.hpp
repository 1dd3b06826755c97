// Checks that a file is all there. Many of ITK's readers make up what is missing, or crash on it.
#pragma once

#include <itkImageIOBase.h>

#include <string>

constexpr char TRUNCATED[] = "it is truncated or damaged";

// Checks that the file can be opened and, for JPEG, BMP and TIFF, that it is whole. This comes
// before ITK sees the file.
void require_whole_picture(const std::string &path);
// For NIfTI, GIPL, MRC, VTK and NRRD's text, once `io` has read the header.
void require_whole_voxels(const itk::ImageIOBase &io);
// For ITK's text and MATLAB formats. HDF5 checks its own files.
void require_whole_transform(const std::string &path);
// The first bytes of a file, or all of a shorter one.
std::string start_of(const std::string &path, size_t bytes);
