// What a random poll of an image's present voxels shows. A poll is POLLED voxels, each with its
// index in xyz and its value in w. A masked one has a negative index.
const uint POLLED = 65536;

struct Survey {
    float low;    // the intensity that becomes 0,
    float scale;  // and the factor that then makes `high` 1
    float high;
    uint present;
};
POINTER(SurveyPointer, Survey);
