"""Devices that need no GPU or display. A test that lacks one skips, saying what to install."""

import contextlib
import functools

import pytest

GL_PACKAGES = "libegl-dev libgl-dev libegl-mesa0 libgl1-mesa-dri"
VULKAN_PACKAGES = "mesa-vulkan-drivers libvulkan-dev"


@functools.cache
def wgpu_device(*features):
    """One shared device for each set of features, such as "shader-f16"."""
    wgpu = pytest.importorskip("wgpu", reason="needs wgpu: install the wgpu extra")
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    # wgpu's OpenGL back end would take the thread's context away from other tests.
    with contextlib.suppress(RuntimeError):
        set_instance_extras(backends=["Primary"])
    try:
        return wgpu.gpu.request_adapter_sync().request_device_sync(required_features=features)
    except Exception as error:
        pytest.skip(f"needs a WebGPU adapter ({error}): apt-get install {VULKAN_PACKAGES}")


@contextlib.contextmanager
def restoring(gl):
    """Makes a moderngl context current at the end. `with gl:` would leave none, under EGL."""
    try:
        yield
    finally:
        gl.__enter__()


@contextlib.contextmanager
def pyglet_window(gl):
    """A headless pyglet window. The `gl` fixture's context is current again afterwards."""
    pyglet = pytest.importorskip("pyglet", reason="needs pyglet: install the dev group")
    pyglet.options.headless = True
    pyglet.options.shadow_window = False
    with restoring(gl):
        try:
            window = pyglet.window.Window(16, 16, visible=False)
        except Exception as error:
            pytest.skip(f"needs OpenGL over EGL ({error}): apt-get install {GL_PACKAGES}")
        try:
            yield window
        finally:
            window.close()
