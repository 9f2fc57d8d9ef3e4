//! The queries of a context and of what is made in one.

use super::query::Row;
use super::values::Value;
use super::{Constant, Flags, Handle, Query, names};
use crate::opencl::{
    Addressing, Buffer, Context, Event, Filter, Image, ImageFormat, Kernel, Parameter, Program,
    Queue, Sampler,
};

queries! { CONTEXT of Context:
    1, 2 {
        u32: CL_CONTEXT_REFERENCE_COUNT CL_CONTEXT_NUM_DEVICES;
        Vec<Handle>: CL_CONTEXT_DEVICES;
        Vec<usize>: CL_CONTEXT_PROPERTIES;
    }
}

queries! { QUEUE of Queue:
    1, 2 {
        Handle: CL_QUEUE_CONTEXT CL_QUEUE_DEVICE;
        u32: CL_QUEUE_REFERENCE_COUNT;
        Flags[QUEUE]: CL_QUEUE_PROPERTIES;
    }
    2, 0 {
        u32: CL_QUEUE_SIZE;
    }
    2, 1 {
        Handle: CL_QUEUE_DEVICE_DEFAULT;
    }
    3, 0 {
        Vec<u64>: CL_QUEUE_PROPERTIES_ARRAY;
    }
}

queries! { PROGRAM of Program:
    1, 2 {
        Handle: CL_PROGRAM_CONTEXT;
        u32: CL_PROGRAM_REFERENCE_COUNT CL_PROGRAM_NUM_DEVICES;
        Vec<Handle>: CL_PROGRAM_DEVICES;
        Vec<usize>: CL_PROGRAM_BINARY_SIZES;
        Vec<u8>: CL_PROGRAM_BINARIES;
        usize: CL_PROGRAM_NUM_KERNELS;
        String: CL_PROGRAM_KERNEL_NAMES CL_PROGRAM_SOURCE CL_PROGRAM_BUILD_OPTIONS
            CL_PROGRAM_BUILD_LOG;
        Constant[BUILD]: CL_PROGRAM_BUILD_STATUS;
        Constant[BINARY]: CL_PROGRAM_BINARY_TYPE;
    }
    2, 0 {
        usize: CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE;
    }
    2, 1 {
        Vec<u8>: CL_PROGRAM_IL;
    }
    2, 2 {
        bool: CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT;
    }
}

queries! { KERNEL of Kernel:
    1, 2 {
        String: CL_KERNEL_FUNCTION_NAME CL_KERNEL_ATTRIBUTES;
        u32: CL_KERNEL_NUM_ARGS CL_KERNEL_REFERENCE_COUNT;
        Handle: CL_KERNEL_CONTEXT CL_KERNEL_PROGRAM;
        usize: CL_KERNEL_WORK_GROUP_SIZE CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;
        Vec<usize>: CL_KERNEL_COMPILE_WORK_GROUP_SIZE CL_KERNEL_GLOBAL_WORK_SIZE;
        u64: CL_KERNEL_LOCAL_MEM_SIZE CL_KERNEL_PRIVATE_MEM_SIZE;
    }
    2, 1 {
        usize: CL_KERNEL_MAX_NUM_SUB_GROUPS CL_KERNEL_COMPILE_NUM_SUB_GROUPS;
    }
}

queries! { PARAMETER of Parameter:
    1, 2 {
        String: CL_KERNEL_ARG_NAME CL_KERNEL_ARG_TYPE_NAME;
        Constant[SPACE]: CL_KERNEL_ARG_ADDRESS_QUALIFIER;
        Constant[ACCESS]: CL_KERNEL_ARG_ACCESS_QUALIFIER;
        Flags[QUALIFIERS]: CL_KERNEL_ARG_TYPE_QUALIFIER;
    }
}

queries! { MEMORY of Buffer<'static>:
    1, 2 {
        Constant[MEMORY_TYPE]: CL_MEM_TYPE;
        Flags[MEMORY_FLAGS]: CL_MEM_FLAGS;
        usize: CL_MEM_SIZE CL_MEM_OFFSET;
        u32: CL_MEM_MAP_COUNT CL_MEM_REFERENCE_COUNT;
        Handle: CL_MEM_CONTEXT CL_MEM_HOST_PTR CL_MEM_ASSOCIATED_MEMOBJECT;
    }
    2, 0 {
        bool: CL_MEM_USES_SVM_POINTER;
    }
    3, 0 {
        Vec<u64>: CL_MEM_PROPERTIES;
    }
}

queries! { IMAGE of Image:
    1, 2 {
        ImageFormat: CL_IMAGE_FORMAT;
        usize: CL_IMAGE_ELEMENT_SIZE CL_IMAGE_ROW_PITCH CL_IMAGE_SLICE_PITCH CL_IMAGE_WIDTH
            CL_IMAGE_HEIGHT CL_IMAGE_DEPTH CL_IMAGE_ARRAY_SIZE;
        Handle: CL_IMAGE_BUFFER;
        u32: CL_IMAGE_NUM_MIP_LEVELS CL_IMAGE_NUM_SAMPLES;
    }
}

queries! { SAMPLER of Sampler:
    1, 2 {
        Handle: CL_SAMPLER_CONTEXT;
        u32: CL_SAMPLER_REFERENCE_COUNT;
        bool: CL_SAMPLER_NORMALIZED_COORDS;
        Addressing: CL_SAMPLER_ADDRESSING_MODE;
        Filter: CL_SAMPLER_FILTER_MODE;
    }
    3, 0 {
        Vec<u64>: CL_SAMPLER_PROPERTIES;
    }
}

queries! { EVENT of Event:
    1, 2 {
        Handle: CL_EVENT_CONTEXT CL_EVENT_COMMAND_QUEUE;
        u32: CL_EVENT_REFERENCE_COUNT;
        Constant[COMMAND]: CL_EVENT_COMMAND_TYPE;
        Constant[STATUS]: CL_EVENT_COMMAND_EXECUTION_STATUS;
        u64: CL_PROFILING_COMMAND_QUEUED CL_PROFILING_COMMAND_SUBMIT CL_PROFILING_COMMAND_START
            CL_PROFILING_COMMAND_END;
    }
    2, 0 {
        u64: CL_PROFILING_COMMAND_COMPLETE;
    }
}
