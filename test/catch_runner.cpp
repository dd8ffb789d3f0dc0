#define CATCH_CONFIG_RUNNER
#include "test/catch.h"

int run_catch(int argc, char** argv) { return Catch::Session().run(argc, argv); }
