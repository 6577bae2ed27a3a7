// Catch2 2 is a header, and needs one file to hold its main.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
