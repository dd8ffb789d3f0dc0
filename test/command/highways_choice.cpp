// Prints the instruction set that libhwy itself chooses.
#include <iostream>

#include "compress/codec.h"

int main() { std::cout << venturi::instruction_set() << '\n'; }
