#pragma once

struct FrameData {
    float view[4][4];
    float eye[3];
    alignas(16) float lights[LIGHTS][4];
};
