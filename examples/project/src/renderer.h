#pragma once

typedef struct Light {
    _Alignas(16) float pos[3];
    float range;
    float color[3];
} Light;

typedef struct FrameData {
    float view[4][4];
    float eye[3];
    Light lights[LIGHTS];
} FrameData;
