// Registers the modules when MeVisLab loads the library.
#include "VoxkilnRegistration.h"
#include "VoxkilnSegmentation.h"

ML_START_NAMESPACE

int MLVoxkilnInit() {
    VoxkilnModule::initClass();
    VoxkilnRegistration::initClass();
    VoxkilnSegmentation::initClass();
    return 1;
}

ML_END_NAMESPACE

ML_INIT_LIBRARY(MLVoxkilnInit)
