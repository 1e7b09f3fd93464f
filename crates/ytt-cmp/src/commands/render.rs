//! `ytt-cmp render`: what the sidecar would return, through the same code.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use ytt_cmp_engine::pipeline::{Event, Renderer, Steps};
use ytt_cmp_protocol::definition::Definition;

use crate::disk::Disk;
use crate::plugins::{self, Plugins};
use crate::settings::{self, Operator};
use crate::targets::{Target, TargetArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    /// A bundled plugin, or a file with a definition [default: the Application's plugin, or ytt]
    #[arg(long, value_name = "NAME|FILE")]
    plugin: Option<String>,

    #[command(flatten)]
    plugins: Plugins,

    /// Show on standard error the files read, each step's time, and where each value was set
    #[arg(long)]
    explain: bool,

    #[command(flatten)]
    operator: Operator,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    // Nothing is printed unless everything rendered.
    let output = crate::render_thread::run(|| render_all(&args))??;
    match std::io::stdout().write_all(&output) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn render_all(args: &Args) -> Result<Vec<u8>> {
    let renderer = Renderer::new(args.operator.config()?);
    let mut problems = Vec::new();
    let served = plugins::checked(&args.plugins.catalog(&mut problems), problems)?;
    let targets = args.target.resolve()?;
    if let [target] = &targets[..] {
        return render(target, args, &served, &renderer);
    }
    let mut output = Vec::new();
    for target in &targets {
        if args.explain {
            eprintln!("Application {}", target.name);
        }
        let manifests = render(target, args, &served, &renderer)
            .with_context(|| format!("Application {}", target.name))?;
        writeln!(output, "---\n# Application: {}", target.name.escape_debug())?;
        output.extend(manifests);
    }
    Ok(output)
}

fn render(
    target: &Target,
    args: &Args,
    served: &[Definition],
    renderer: &Renderer,
) -> Result<Vec<u8>> {
    let plugin = find_plugin(args.plugin.as_deref(), target.plugin.as_deref(), served)?;
    let Some(steps) = plugin.steps() else {
        bail!(
            "the plugin {} runs commands, not steps: run them in the app directory",
            plugin.full_name()
        )
    };
    let steps = Steps::parse(&plugin.file, steps)?;
    let declared = plugin.declared_parameters();
    let mut request = settings::request(&target.env, &target.app_path, &steps, &declared)?;
    request.explain = args.explain;
    let mut report = |event: Event<'_>| match event {
        Event::Message(text) => eprintln!("{text}"),
        _ if !args.explain => {}
        Event::StepStarted { number, kind } => eprintln!("step {number} ({kind})"),
        Event::StepFinished { elapsed, .. } => eprintln!("  took {elapsed:.1?}"),
        Event::FileRead { path } => eprintln!("  read {path}"),
        Event::ValueSet { key, source } => eprintln!("  {key} is from {source}"),
        _ => {}
    };
    Ok(renderer.render(&Disk::new(&target.repo_root), &request, &mut report)?.to_yaml()?)
}

/// `flag` is `--plugin`, and `named` the Application's own choice.
fn find_plugin(
    flag: Option<&str>,
    named: Option<&str>,
    served: &[Definition],
) -> Result<Definition> {
    let wanted = flag.or(named).unwrap_or(plugins::ALWAYS_ENABLED);
    let found = served.iter().find(|definition| definition.full_name() == wanted).cloned();
    if let Some(definition) = found.or_else(|| plugins::bundled(wanted)) {
        return Ok(definition);
    }
    if flag.is_none() || !Path::new(wanted).exists() {
        bail!(
            "there is no plugin {wanted}\n  hint: --plugin takes a definition's file, or one of {}",
            plugins::bundled_names()
        );
    }
    let mut definitions = plugins::read(Path::new(wanted))?;
    if definitions.len() > 1 {
        definitions.retain(|definition| Some(definition.full_name().as_str()) == named);
    }
    definitions.pop().with_context(|| {
        format!("{wanted} has several plugins, and the Application names none of them")
    })
}
