// Catch2, whichever major version is installed.
#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
inline constexpr const char* no_test_matches = "UnmatchedTestSpec";
#else
#include <catch2/catch.hpp>
inline constexpr const char* no_test_matches = "NoTests";
#endif

/// Runs the test cases that the command line selects.
int run_catch(int argc, char** argv);
