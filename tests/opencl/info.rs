//! Every query on every kind of object.

use std::collections::{BTreeSet, HashMap};

use clarray::opencl::info::{self, Report};
use clarray::opencl::*;

use crate::support::{ADD, add, command, counting, fails, has_tool, launch, on_device};

/// The queries that the specification lets fail, or that a driver is known to lack.
const OPTIONAL: [&str; 10] = [
    // These need an extension or an optional feature.
    "CL_DEVICE_HALF_FP_CONFIG",
    "CL_KERNEL_MAX_NUM_SUB_GROUPS",
    "CL_KERNEL_COMPILE_NUM_SUB_GROUPS",
    "CL_QUEUE_DEVICE_DEFAULT",
    // These are for queues on the device, and for built-in kernels.
    "CL_QUEUE_SIZE",
    "CL_KERNEL_GLOBAL_WORK_SIZE",
    // Drivers of OpenCL 3.0 leave these out with the features of 2.x that they came with.
    "CL_PROGRAM_IL",
    "CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT",
    "CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT",
    "CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE",
];

#[test]
fn every_kind_of_object_answers_its_queries() {
    on_device(|device| {
        let (queue, program) = (Queue::new(device)?, Program::from_source(device, ADD)?);
        let (kernel, mut array) = (program.kernel("add")?, counting(device, 4));
        let event =
            launch!(kernel, Launch::new(4).on(&queue), (&mut array, counting(device, 4), 1))?;
        event.wait()?;
        let format = ImageFormat::new(ChannelOrder::Rgba, ChannelType::Float);
        let reports: [(Report, usize); 11] = [
            (Platform::of(device)?.report()?, 5),
            (device.report()?, 74),
            (Context::of(device)?.report()?, 4),
            (queue.report()?, 4),
            (program.report()?, 13),
            (kernel.report()?, 12),
            (kernel.parameters()[0].report()?, 5),
            (Buffer::new(&array)?.report()?, 9),
            (Image::zeros(device, format, [2, 2])?.report()?, 20),
            (Sampler::new(device, Addressing::Clamp, Filter::Linear)?.report()?, 5),
            (event.report()?, 9),
        ];
        let mut failures = Vec::new();
        for (report, in_opencl_1_2) in reports {
            let names = BTreeSet::from_iter(report.answers.iter().map(|answer| answer.name));
            assert!(names.len() >= in_opencl_1_2, "{report}");
            assert_eq!(report.to_string().lines().count(), names.len(), "{report}");
            let required = report.answers.into_iter().filter(|one| !OPTIONAL.contains(&one.name));
            failures.extend(required.filter(|answer| answer.value.is_err()));
        }
        assert!(failures.is_empty(), "{failures:#?}");

        // A user event and an unlinked program have no answer to many queries, but one that fails
        // must not fail the others.
        let object = Program::builder(device).compile(ADD)?;
        for report in [UserEvent::new(device)?.report()?, object.report()?] {
            assert!(report.answers[0].value.is_ok(), "{report}");
        }
        Ok(())
    });
}

#[test]
fn answers_are_typed_and_true() {
    on_device(|device| {
        let (context, platform) = (Context::of(device)?, Platform::of(device)?);
        assert_eq!(device.query(info::CL_DEVICE_NAME)?, device.name());
        assert_eq!(platform.query(info::CL_PLATFORM_NAME)?, device.info().platform);
        assert_eq!(device.query(info::CL_DEVICE_PLATFORM)?.as_raw(), platform.as_raw());
        assert_eq!(context.query(info::CL_CONTEXT_DEVICES)?[0].as_raw(), context.raw_device());
        let version = device.query(info::CL_DEVICE_VERSION)?;
        match device.query(info::CL_DEVICE_NUMERIC_VERSION) {
            Ok(n) => assert!(version.starts_with(&format!("OpenCL {}.{}", n.major, n.minor))),
            outcome => drop(fails(outcome, &["CL_DEVICE_NUMERIC_VERSION", "OpenCL 3.0"])),
        }
        let profiles = |queue: Queue| {
            queue.query(info::CL_QUEUE_PROPERTIES).unwrap().contains("CL_QUEUE_PROFILING_ENABLE")
        };
        assert_eq!([Queue::of(device)?, Queue::new(device)?].map(profiles), [false, true]);

        let (kernel, from) = (add(device), &add(device).parameters()[1]);
        assert_eq!((kernel.name(), kernel.query(info::CL_KERNEL_NUM_ARGS)?), ("add", 3));
        assert_eq!(from.to_string(), "global const int* from");
        let space = from.query(info::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?;
        assert_eq!(space.name(), Some("CL_KERNEL_ARG_ADDRESS_GLOBAL"));

        let format = ImageFormat::new(ChannelOrder::Rgba, ChannelType::UnormInt8);
        let image = Image::zeros(device, format, [5, 3])?;
        assert_eq!(image.query(info::CL_IMAGE_FORMAT)?, format);
        assert_eq!(
            (image.query(info::CL_IMAGE_WIDTH)?, image.query(info::CL_IMAGE_HEIGHT)?),
            (5, 3)
        );
        assert_eq!(image.query(info::CL_MEM_TYPE)?.to_string(), "CL_MEM_OBJECT_IMAGE2D");
        let sampler = Sampler::normalized(device, Addressing::Repeat, Filter::Linear)?;
        assert!(sampler.query(info::CL_SAMPLER_NORMALIZED_COORDS)?);
        assert_eq!(sampler.query(info::CL_SAMPLER_ADDRESSING_MODE)?, Addressing::Repeat);
        assert_eq!(sampler.query(info::CL_SAMPLER_FILTER_MODE)?, Filter::Linear);
        Ok(())
    });
}

/// The words of an answer, in a form that both programs' spellings come to.
fn words(answer: &str) -> Vec<String> {
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let version = |word: &str| {
        let parts: Vec<u64> = word.split('.').map(str::parse).collect::<Result<_, _>>().ok()?;
        (parts.len() == 3).then(|| parts[0] << 22 | parts[1] << 12 | parts[2])
    };
    let word = |word: &str| match word {
        "CL_TRUE" | "CL_FALSE" => word[3..].to_lowercase(),
        _ => hex(word).or(version(word)).map_or(word.into(), |number| number.to_string()),
    };
    let words = answer.split([' ', '|', ':']).filter(|word| !word.is_empty()).map(word);
    // Flags come in any order.
    if answer.contains("CL_") {
        Vec::from_iter(BTreeSet::from_iter(words))
    } else {
        words.collect()
    }
}

#[test]
fn device_info_agrees_with_clinfo() {
    on_device(|device| {
        if !has_tool("clinfo", "the comparison of device info") {
            return Ok(());
        }
        let output = command("clinfo").arg("--raw").output().unwrap().stdout;
        let (text, mut devices) = (String::from_utf8_lossy(&output), HashMap::new());
        for (id, rest) in text.lines().filter_map(|line| line.split_once(']')) {
            let (name, value) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
            devices.entry(id).or_insert_with(HashMap::new).insert(name, value.trim());
        }
        let theirs = devices.values().find(|all| all.get("CL_DEVICE_NAME") == Some(&device.name()));
        let (theirs, mut compared) = (theirs.expect("clinfo lists the device"), 0);
        // A CPU's clock changes from moment to moment.
        let is_steady = |answer: &info::Answer| answer.name != "CL_DEVICE_MAX_CLOCK_FREQUENCY";
        for ours in device.report()?.answers.into_iter().filter(is_steady) {
            if let Some(theirs) = theirs.get(ours.name).filter(|value| !value.starts_with('<')) {
                let mut own = words(&ours.value?);
                // clinfo shows this flag for `float` alone.
                own.retain(|word| !word.ends_with("_DIVIDE_SQRT") || ours.name.contains("SINGLE"));
                assert_eq!(own, words(theirs), "{}", ours.name);
                compared += 1;
            }
        }
        assert!(compared >= 65, "only {compared} answers were compared");
        Ok(())
    });
}
