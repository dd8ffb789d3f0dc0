#include "test/catch.h"

int main(int argc, char** argv) { return run_catch(argc, argv); }
