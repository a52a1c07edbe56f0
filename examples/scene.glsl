// Every member here is one that hand-written packing tends to get wrong.

struct Light {
    vec3 position;
    float power;
    vec3 color;
};

layout(std140, binding = 0) uniform Scene {
    mat3 spin;                     // each column is padded to 16 bytes
    float bands[4];                // and so is each float
    bool shiny;                    // four bytes, not one
    layout(row_major) mat3x2 lens; // two rows of three
    Light lights[3];
} scene;
