#include <cstdio>

#include "renderer.hpp"

int main() { std::printf("A frame takes %zu bytes.\n", sizeof(FrameData)); }
