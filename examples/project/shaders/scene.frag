#version 450
#extension GL_GOOGLE_include_directive : require
#include "light.glsl"

layout(std140, set = 0, binding = 0) uniform Frame {
    mat4 view;
    vec3 eye;
    Light lights[LIGHTS];
};

layout(location = 0) out vec4 color;

void main() { color = view * vec4(lights[0].color + eye, 1.0); }
