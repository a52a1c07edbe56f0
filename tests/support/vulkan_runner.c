/* Runs compute shaders for vulkan.py, which writes the requests and describes their form.
   Any failure is a message on standard error and an exit. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

enum { MAX_SETS = 8, MAX_BUFFERS = 256, MAX_CONSTANTS = 64, SECONDS_PER_RUN = 120 };

#define CHECK(call) do { VkResult result = (call); \
    if (result != VK_SUCCESS) fail(#call, result); } while (0)
#define INFO(type) .sType = VK_STRUCTURE_TYPE_##type

typedef struct { uint32_t size; char *data; } Bytes;

typedef struct {
    uint32_t set, binding, element, count, size;
    VkDescriptorType type;
    VkBuffer handle;
    VkDeviceMemory memory;
    void *mapped;
} Buffer;

static VkPhysicalDevice adapter;
static VkDevice device;
static VkQueue queue;
static VkCommandPool commands;

static void fail(const char *what, int code) {
    fprintf(stderr, "%.*s failed (%d)\n", (int)strcspn(what, "("), what, code);
    exit(1);
}

static void receive(void *into, size_t size) {
    if (fread(into, 1, size, stdin) != size) exit(0);
}

static uint32_t receive_word(void) {
    uint32_t word;
    receive(&word, sizeof word);
    return word;
}

static uint32_t receive_below(uint32_t limit, const char *what) {
    uint32_t word = receive_word();
    if (word >= limit) fail(what, word);
    return word;
}

static Bytes receive_bytes(void) {
    Bytes bytes = {.size = receive_word()};
    bytes.data = calloc(bytes.size + 1, 1);
    receive(bytes.data, bytes.size);
    return bytes;
}

static void acknowledge(void) {
    putchar('!');
    fflush(stdout);
}

static void find_software_adapter(void) {
    VkApplicationInfo application = {INFO(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstance instance;
    CHECK(vkCreateInstance(&(VkInstanceCreateInfo){INFO(INSTANCE_CREATE_INFO),
        .pApplicationInfo = &application}, NULL, &instance));
    VkPhysicalDevice found[16];
    uint32_t count = 16;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, found));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(found[i], &properties);
        if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) adapter = found[i];
    }
    if (!adapter) fail("finding a software device", 0);
}

static void open_device_with_every_feature(void) {
    VkPhysicalDeviceVulkan13Features v13 = {INFO(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES)};
    VkPhysicalDeviceVulkan12Features v12 = {INFO(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &v13};
    VkPhysicalDeviceVulkan11Features v11 = {INFO(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), &v12};
    VkPhysicalDeviceFeatures2 features = {INFO(PHYSICAL_DEVICE_FEATURES_2), &v11};
    vkGetPhysicalDeviceFeatures2(adapter, &features);
    VkDeviceQueueCreateInfo queues = {INFO(DEVICE_QUEUE_CREATE_INFO),
        .queueCount = 1, .pQueuePriorities = &(float){1}};
    CHECK(vkCreateDevice(adapter, &(VkDeviceCreateInfo){INFO(DEVICE_CREATE_INFO), &features,
        .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues}, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){INFO(COMMAND_POOL_CREATE_INFO)},
        NULL, &commands));
}

static Buffer receive_buffer(void) {
    Buffer buffer;
    buffer.set = receive_below(MAX_SETS, "the limit on set numbers");
    buffer.binding = receive_word();
    buffer.element = receive_word();
    buffer.count = receive_word();
    buffer.type = receive_word();
    buffer.size = receive_word();
    CHECK(vkCreateBuffer(device, &(VkBufferCreateInfo){INFO(BUFFER_CREATE_INFO), .size = buffer.size,
        .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
        NULL, &buffer.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
    /* Lavapipe has one memory type, visible and coherent. It reads uniforms 16 bytes at a time. */
    CHECK(vkAllocateMemory(device, &(VkMemoryAllocateInfo){INFO(MEMORY_ALLOCATE_INFO),
        .allocationSize = needs.size + 64}, NULL, &buffer.memory));
    CHECK(vkBindBufferMemory(device, buffer.handle, buffer.memory, 0));
    CHECK(vkMapMemory(device, buffer.memory, 0, VK_WHOLE_SIZE, 0, &buffer.mapped));
    memset(buffer.mapped, 0, needs.size + 64);
    receive(buffer.mapped, buffer.size);
    return buffer;
}

static VkDescriptorSetLayout set_layout(uint32_t set, const Buffer *buffers, uint32_t count) {
    VkDescriptorSetLayoutBinding bindings[MAX_BUFFERS];
    uint32_t used = 0;
    for (const Buffer *buffer = buffers; buffer < buffers + count; buffer++)
        if (buffer->set == set && buffer->element == 0)
            bindings[used++] = (VkDescriptorSetLayoutBinding){
                buffer->binding, buffer->type, buffer->count, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayout layout;
    CHECK(vkCreateDescriptorSetLayout(device, &(VkDescriptorSetLayoutCreateInfo){
        INFO(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = used, .pBindings = bindings},
        NULL, &layout));
    return layout;
}

static VkDescriptorPool bind_buffers(const Buffer *buffers, uint32_t count,
                                     const VkDescriptorSetLayout *layouts, VkDescriptorSet *sets) {
    VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, MAX_BUFFERS},
                                    {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, MAX_BUFFERS}};
    VkDescriptorPool pool;
    CHECK(vkCreateDescriptorPool(device, &(VkDescriptorPoolCreateInfo){
        INFO(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = MAX_SETS, .poolSizeCount = 2,
        .pPoolSizes = sizes}, NULL, &pool));
    CHECK(vkAllocateDescriptorSets(device, &(VkDescriptorSetAllocateInfo){
        INFO(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorPool = pool, .descriptorSetCount = MAX_SETS,
        .pSetLayouts = layouts}, sets));
    for (const Buffer *buffer = buffers; buffer < buffers + count; buffer++)
        vkUpdateDescriptorSets(device, 1, &(VkWriteDescriptorSet){INFO(WRITE_DESCRIPTOR_SET),
            .dstSet = sets[buffer->set], .dstBinding = buffer->binding,
            .dstArrayElement = buffer->element, .descriptorCount = 1, .descriptorType = buffer->type,
            .pBufferInfo = &(VkDescriptorBufferInfo){buffer->handle, 0, buffer->size}}, 0, NULL);
    return pool;
}

static VkPipeline receive_pipeline(VkPipelineLayout layout) {
    Bytes code = receive_bytes(), entry = receive_bytes(), values = receive_bytes();
    VkSpecializationMapEntry constants[MAX_CONSTANTS];
    uint32_t count = receive_below(MAX_CONSTANTS, "the limit on constants");
    for (uint32_t i = 0; i < count; i++) {
        constants[i].constantID = receive_word();
        constants[i].offset = receive_word();
        constants[i].size = receive_word();
    }
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, &(VkShaderModuleCreateInfo){INFO(SHADER_MODULE_CREATE_INFO),
        .codeSize = code.size, .pCode = (uint32_t *)code.data}, NULL, &module));
    VkPipelineShaderStageCreateInfo stage = {INFO(PIPELINE_SHADER_STAGE_CREATE_INFO),
        .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = entry.data,
        .pSpecializationInfo = &(VkSpecializationInfo){count, constants, values.size, values.data}};
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &(VkComputePipelineCreateInfo){
        INFO(COMPUTE_PIPELINE_CREATE_INFO), .stage = stage, .layout = layout}, NULL, &pipeline));
    vkDestroyShaderModule(device, module, NULL);
    free(code.data), free(entry.data), free(values.data);
    return pipeline;
}

static void dispatch(VkPipeline pipeline, VkPipelineLayout layout, const VkDescriptorSet *sets,
                     Bytes push, const uint32_t groups[3]) {
    VkCommandBuffer list;
    CHECK(vkAllocateCommandBuffers(device, &(VkCommandBufferAllocateInfo){
        INFO(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = commands, .commandBufferCount = 1}, &list));
    CHECK(vkBeginCommandBuffer(list, &(VkCommandBufferBeginInfo){INFO(COMMAND_BUFFER_BEGIN_INFO)}));
    vkCmdBindPipeline(list, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(list, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, MAX_SETS, sets, 0, NULL);
    if (push.size) vkCmdPushConstants(list, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, push.size, push.data);
    vkCmdDispatch(list, groups[0], groups[1], groups[2]);
    CHECK(vkEndCommandBuffer(list));
    CHECK(vkQueueSubmit(queue, 1, &(VkSubmitInfo){INFO(SUBMIT_INFO),
        .commandBufferCount = 1, .pCommandBuffers = &list}, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue));
    vkFreeCommandBuffers(device, commands, 1, &list);
}

static void serve_request(void) {
    uint32_t groups[3];
    receive(groups, sizeof groups);
    alarm(SECONDS_PER_RUN);

    Bytes push = receive_bytes();
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(adapter, &properties);
    if (push.size > properties.limits.maxPushConstantsSize)
        fail("the limit on push constants", properties.limits.maxPushConstantsSize);

    Buffer buffers[MAX_BUFFERS];
    uint32_t count = receive_below(MAX_BUFFERS, "the limit on buffers");
    for (uint32_t i = 0; i < count; i++) buffers[i] = receive_buffer();

    VkDescriptorSetLayout layouts[MAX_SETS];
    VkDescriptorSet sets[MAX_SETS];
    for (uint32_t set = 0; set < MAX_SETS; set++) layouts[set] = set_layout(set, buffers, count);
    VkDescriptorPool pool = bind_buffers(buffers, count, layouts, sets);
    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(device, &(VkPipelineLayoutCreateInfo){
        INFO(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = MAX_SETS, .pSetLayouts = layouts,
        .pushConstantRangeCount = push.size > 0,
        .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, push.size}},
        NULL, &layout));
    VkPipeline pipeline = receive_pipeline(layout);
    dispatch(pipeline, layout, sets, push, groups);
    alarm(0);

    for (const Buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        if (buffer->type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER)
            fwrite(buffer->mapped, 1, buffer->size, stdout);
        vkDestroyBuffer(device, buffer->handle, NULL);
        vkFreeMemory(device, buffer->memory, NULL);
    }
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDescriptorPool(device, pool, NULL);
    for (uint32_t set = 0; set < MAX_SETS; set++)
        vkDestroyDescriptorSetLayout(device, layouts[set], NULL);
    free(push.data);
}

int main(void) {
    find_software_adapter();
    open_device_with_every_feature();
    for (;;) {
        acknowledge();
        serve_request();
    }
}
