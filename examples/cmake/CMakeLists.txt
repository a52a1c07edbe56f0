# The build fails when FrameData and the shader's Frame block drift apart.
cmake_minimum_required(VERSION 3.20)
project(renderer CXX)

# gpulayout builds the header with the compiler and flags of the source that includes it.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_program(GPULAYOUT gpulayout REQUIRED)

add_executable(renderer main.cpp layouts.checked)
target_compile_features(renderer PRIVATE cxx_std_17)
target_compile_definitions(renderer PRIVATE LIGHTS=4)

# List in DEPENDS whatever the two files include, too.
add_custom_command(
  OUTPUT layouts.checked
  COMMAND "${GPULAYOUT}" check scene.frag::Frame renderer.hpp::FrameData
          --compile-commands "${CMAKE_BINARY_DIR}"
  COMMAND "${CMAKE_COMMAND}" -E touch "${CMAKE_CURRENT_BINARY_DIR}/layouts.checked"
  DEPENDS scene.frag renderer.hpp "${CMAKE_BINARY_DIR}/compile_commands.json"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Checking FrameData against scene.frag"
  VERBATIM)
