#version 450

layout(std140, binding = 0) uniform Frame {
    mat4 view;
    vec3 eye;
    vec4 lights[4];
};

layout(location = 0) out vec4 color;

void main() { color = view * lights[0] + vec4(eye, 0.0); }
