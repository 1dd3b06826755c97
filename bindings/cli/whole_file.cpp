#include "whole_file.hpp"

#include <itkMRCImageIO.h>
#include <itkMetaDataObject.h>
#include <itkVTKImageIO.h>
#include <tiffio.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

#include "image_formats.hpp"

namespace fs = std::filesystem;

namespace {

constexpr uint64_t GIPL_HEADER_BYTES = 256;

void require(bool whole, const std::string &sign = "it ends before its last voxel") {
    if (!whole) throw std::runtime_error(TRUNCATED + (": " + sign));
}

std::string content_of(const std::string &path) { return start_of(path, fs::file_size(path)); }

uint64_t number_at(const std::string &bytes, size_t first, size_t count, bool big_endian) {
    require(first + count <= bytes.size(), "it ends within a header");
    uint64_t number = 0;
    for (size_t i = 0; i < count; ++i)
        number =
            number << 8 | static_cast<uint8_t>(bytes[first + (big_endian ? i : count - 1 - i)]);
    return number;
}

// Text that stops within a number would give another number.
void require_ended(const std::string &text) {
    require(!text.empty() && std::isspace(static_cast<uint8_t>(text.back())),
            "its last line has no end. If it is whole, add a line break");
}

// After any decompression, whose checksum this verifies.
uint64_t unpacked_size(const std::string &path) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file) throw std::runtime_error(path + ": " + std::strerror(errno));
    if (gzdirect(file.get())) return fs::file_size(path);
    std::vector<char> block(1 << 18);
    uint64_t size = 0;
    for (int got; (got = gzread(file.get(), block.data(), block.size())) > 0;) size += got;
    int status = Z_OK;
    gzerror(file.get(), &status);
    require(status == Z_OK, "its compressed data end early or fail their checksum");
    return size;
}

// The segments are walked, as one may hold a thumbnail with an end marker of its own.
void require_whole_jpeg(const std::string &bytes) {
    constexpr uint64_t END_OF_IMAGE = 0xd9, FIRST_RESTART = 0xd0, FIRST_SEGMENT = 0xc0;
    for (size_t at = 2;;) {
        at = bytes.find_first_not_of('\xff', bytes.find('\xff', at));
        require(at != std::string::npos);
        const uint64_t marker = number_at(bytes, at++, 1, true);
        if (marker == END_OF_IMAGE) return;
        if (marker >= FIRST_SEGMENT && (marker < FIRST_RESTART || marker > END_OF_IMAGE))
            at += number_at(bytes, at, 2, true);
    }
}

void require_whole_bmp(const std::string &bytes) {
    const auto field = [&](size_t at, size_t count) { return number_at(bytes, at, count, false); };
    constexpr uint64_t OS2_HEADER_BYTES = 12, RLE8 = 1, RLE4 = 2;
    const bool is_os2 = field(14, 4) == OS2_HEADER_BYTES;
    const uint64_t width = field(18, is_os2 ? 2 : 4), bits = field(is_os2 ? 24 : 28, 2),
                   rows = is_os2 ? field(20, 2)
                                 : std::abs(int64_t{static_cast<int32_t>(field(22, 4))});
    const bool is_packed = !is_os2 && (field(30, 4) == RLE8 || field(30, 4) == RLE4);
    const uint64_t row_bytes = (width * bits + 31) / 32 * 4;
    require(field(10, 4) + (is_packed ? field(34, 4) : rows * row_bytes) <= bytes.size());
}

void require_whole_tiff(const std::string &path) {
    // libtiff only warns of a tag that it cannot read, and that may be the spacing.
    static thread_local bool lost_tag;
    lost_tag = false;
    TIFFSetErrorHandler(nullptr);
    TIFFSetWarningHandler([](const char *, const char *format, va_list) {
        lost_tag = lost_tag || std::strstr(format, "IO error") != nullptr;
    });
    const std::unique_ptr<TIFF, void (*)(TIFF *)> file(TIFFOpen(path.c_str(), "r"), TIFFClose);
    const auto require_page = [](bool read) { require(read && !lost_tag, "a page is missing"); };
    require_page(file != nullptr);
    const uint64_t size = fs::file_size(path);
    for (TIFF *page = file.get();; require_page(TIFFReadDirectory(page) == 1)) {
        const uint32_t parts =
            TIFFIsTiled(page) ? TIFFNumberOfTiles(page) : TIFFNumberOfStrips(page);
        for (uint32_t part = 0; part < parts; ++part)
            require(TIFFGetStrileOffset(page, part) + TIFFGetStrileByteCount(page, part) <= size);
        // libtiff takes a link to the next page that is cut off for the end of the list.
        std::ifstream raw(path, std::ios::binary);
        const bool big = TIFFIsBigTIFF(page);
        std::string count(big ? 8 : 2, '\0');
        raw.seekg(TIFFCurrentDirOffset(page)).read(count.data(), count.size());
        const uint64_t tags = number_at(count, 0, count.size(), TIFFIsBigEndian(page));
        require_page(TIFFCurrentDirOffset(page) + (big ? 16 + 20 * tags : 6 + 12 * tags) <= size);
        if (TIFFLastDirectory(page)) return;
    }
}

void require_whole_nifti(const itk::ImageIOBase &io) {
    const auto number = [&](const char *key) {
        std::string text;
        itk::ExposeMetaData(io.GetMetaDataDictionary(), key, text);
        return static_cast<uint64_t>(std::stod(text));
    };
    std::string data = io.GetFileName();
    if (const size_t ending = data.rfind(".hdr");
        ending != std::string::npos && data.size() - ending <= 7) {
        data.replace(ending, std::string::npos, ".img");
        if (!fs::exists(data)) data += ".gz";
    }
    require(number("vox_offset") + number("bitpix") / 8 * io.GetImageSizeInPixels() <=
            unpacked_size(data));
}

void require_whole_text_transform(const std::string &text) {
    require_ended(text);
    std::map<std::string, size_t> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) {
        std::string tag;
        std::istringstream(line.substr(0, line.find(':'))) >> tag;
        ++lines[line.find("CompositeTransform") == std::string::npos ? tag : "Composite"];
    }
    const size_t parts = lines["Transform"];
    require(parts > 0 && lines["Parameters"] == parts && lines["FixedParameters"] == parts &&
                lines["#Transform"] <= parts + lines["Composite"],
            "a transform lacks its Parameters or FixedParameters");
}

// Each transform is two matrices of MATLAB's version 4, and each of those a header of five numbers
// (type, rows, columns, whether complex, the name's length), the name and the values.
void require_whole_matlab_transform(const std::string &bytes) {
    size_t at = 0, matrices = 0;
    for (; at < bytes.size(); ++matrices) {
        const bool big_endian = number_at(bytes, at, 4, false) > 0xffff;
        const auto field = [&](size_t i) { return number_at(bytes, at + 4 * i, 4, big_endian); };
        const uint64_t value_bytes = field(0) / 10 % 10 == 0 ? 8 : 4;
        at += 20 + field(4) + std::min<uint64_t>(field(1) * field(2), bytes.size()) * value_bytes;
    }
    require(at == bytes.size() && matrices > 0 && matrices % 2 == 0,
            "it ends before its last parameter");
}

}  // namespace

std::string start_of(const std::string &path, size_t bytes) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error(std::strerror(errno));
    std::string start(bytes, '\0');
    start.resize(file.read(start.data(), bytes).gcount());
    return start;
}

void require_whole_picture(const std::string &path) {
    const std::string start = start_of(path, 2);
    std::string ending = fs::path(path).extension();
    for (char &letter : ending) letter = std::tolower(static_cast<uint8_t>(letter));
    if ((ending == ".jpg" || ending == ".jpeg") && start == "\xff\xd8")
        require_whole_jpeg(content_of(path));
    if (ending == ".bmp" && start == "BM") require_whole_bmp(content_of(path));
    // ITK takes a TIFF under any name.
    const std::string magic = start_of(path, 4);
    for (const char *tiff : {"II*\0", "II+\0", "MM\0*", "MM\0+"}) {
        if (magic == std::string(tiff, 4) && ending != ".dcm" && ending != ".img")
            require_whole_tiff(path);
    }
}

void require_whole_voxels(const itk::ImageIOBase &io) {
    const std::string path = io.GetFileName();
    const bool is_text = io.GetFileType() == itk::IOFileEnum::ASCII;
    const auto require_after = [&](uint64_t header) {
        require(header + io.GetImageSizeInBytes() <= unpacked_size(path));
    };
    if (is_kind(io, {"Nifti"})) require_whole_nifti(io);
    if (is_kind(io, {"Gipl"})) require_after(GIPL_HEADER_BYTES);
    if (is_kind(io, {"Nrrd"}) && is_text && fs::path(path).extension() == ".nrrd")
        require_ended(content_of(path));
    if (is_kind(io, {"MRC"})) {
        itk::MRCHeaderObject::ConstPointer header;
        itk::ExposeMetaData(io.GetMetaDataDictionary(), itk::MRCImageIO::m_MetaDataHeaderName,
                            header);
        require_after(header->GetHeaderSize() + header->GetExtendedHeaderSize());
    }
    if (is_kind(io, {"VTK"})) {
        const uint64_t header = static_cast<const itk::VTKImageIO &>(io).GetHeaderSize();
        if (!is_text) return require_after(header);
        const std::string text = content_of(path);
        require(header <= text.size());
        std::istringstream words(text.substr(header));
        require(std::distance(std::istream_iterator<std::string>(words), {}) >=
                io.GetImageSizeInComponents());
        require_ended(text);
    }
}

void require_whole_transform(const std::string &path) {
    const auto ending = fs::path(path).extension();
    if (ending == ".tfm" || ending == ".txt") require_whole_text_transform(content_of(path));
    if (ending == ".mat") require_whole_matlab_transform(content_of(path));
}
