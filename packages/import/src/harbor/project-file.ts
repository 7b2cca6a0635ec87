import { bytesOf, DEFAULT_RESOURCE_LIMITS } from "@astra/shell-env/internal";
import { stringify } from "smol-toml";
import type { HarborEnvironment } from "./config.js";
import { agentNetwork, type HarborTask, hasFile, verifierNetwork } from "./task.js";

type Table = Record<string, unknown>;

/** Harbor limits only time. This many steps stop a model that loops, and leave room for long tasks. */
const STEPS = 500;
const COMMAND_SECONDS = { least: 60, most: 1800 };
/** Harbor does not enforce a task's storage on a local engine, so it can only raise Astra's default. */
const DISK_MIB = bytesOf(DEFAULT_RESOURCE_LIMITS.disk) / 1024 ** 2;

const DOCKERFILE = "environment/Dockerfile";

/** The task's `.astra/project.toml`. `hasWorkspace` says that `environment/` is copied into the workdir. */
export function projectToml(task: HarborTask, hasWorkspace: boolean): string {
  const { docker_image, storage_mb = 0 } = task.config.environment;
  const canBuild = docker_image !== undefined && hasFile(task.dir, DOCKERFILE);
  return [
    section("project", {
      id: task.id,
      tags: task.config.metadata,
      type: "greenfield",
      workspace: hasWorkspace ? "environment" : undefined,
    }),
    section("bench", benchTable(task)),
    section(
      "sandbox",
      {
        ...(docker_image ? { image: docker_image } : { dockerfile: DOCKERFILE }),
        network: agentNetwork(task) === "public" ? undefined : false,
        ...resources(task.config.environment),
        disk: storage_mb > DISK_MIB ? sizeOf(storage_mb) : undefined,
      },
      canBuild ? `To build the image yourself, replace image with: dockerfile = "${DOCKERFILE}"` : undefined,
    ),
    section("container", containerTable(task), "The whole container is the candidate."),
    section(
      "verification",
      {
        command: "/tests/test.sh",
        format: "reward",
        timeout_seconds: task.config.verifier.timeout_sec,
        verify_unsubmitted: true,
        // With a reference for a control, work that hangs or kills the tests can be told from a broken machine.
        on_no_report: hasFile(task.dir, "solution/solve.sh") ? "candidate" : undefined,
      },
      task.separate?.image || task.separate?.isBuilt
        ? "The verifier's image holds /tests."
        : "verifier/ is copied to /tests for grading.",
    ),
  ].join("\n");
}

function benchTable({ config }: HarborTask): Table {
  const wall = config.agent.timeout_sec;
  // Enough for a long build, while one command that hangs leaves time to go on.
  const half = Math.ceil((wall ?? Number.POSITIVE_INFINITY) / 2);
  const commandSeconds = Math.min(Math.max(half, COMMAND_SECONDS.least), COMMAND_SECONDS.most);
  return { wall_seconds: wall, steps: STEPS, command_timeout_seconds: commandSeconds };
}

function containerTable(task: HarborTask): Table {
  const { environment, agent, verifier, solution } = task.config;
  const { healthcheck } = environment;
  // SWE-bench's images activate conda in a file that `bash -c` does not read.
  const needsConda = task.isSweBench && environment.env.BASH_ENV === undefined;
  return {
    workdir: environment.workdir,
    variables: environment.env,
    healthcheck: healthcheck && {
      command: healthcheck.command,
      interval_seconds: healthcheck.interval_sec,
      timeout_seconds: healthcheck.timeout_sec,
      retries: healthcheck.retries,
      start_period_seconds: healthcheck.start_period_sec,
      start_interval_seconds: healthcheck.start_interval_sec,
    },
    agent: { user: agent.user, variables: needsConda ? { BASH_ENV: "/root/.bashrc" } : undefined },
    solution: { variables: solution.env },
    verifier: {
      user: verifier.user,
      variables: verifier.env,
      ...separateKeys(task),
      collect: verifier.collect.map(({ command, timeout_sec, user }) => ({
        command,
        timeout_seconds: timeout_sec,
        user,
      })),
    },
  };
}

function separateKeys(task: HarborTask): Table {
  if (!task.separate) return {};
  const { environment, image, isBuilt } = task.separate;
  const { memory, cpus } = resources(environment);
  return {
    separate: true,
    image,
    dockerfile: isBuilt ? "verifier/Dockerfile" : undefined,
    workdir: environment.workdir,
    network: verifierNetwork(task) === "public",
    // Left out, it would be the agent's limit, which Harbor does not apply to a [verifier.environment].
    memory: memory ?? (task.config.environment.memory_mb ? DEFAULT_RESOURCE_LIMITS.memory : undefined),
    cpus,
    variables: { ...environment.env, ...task.config.verifier.env },
    artifacts: task.config.artifacts.map(({ source, exclude }) => ({ path: source, exclude })),
  };
}

function resources({ memory_mb, cpus }: HarborEnvironment): Table {
  return { memory: memory_mb ? sizeOf(memory_mb) : undefined, cpus: cpus || undefined };
}

function sizeOf(mib: number): string {
  return mib % 1024 === 0 ? `${mib / 1024}g` : `${mib}m`;
}

/** The header is always written, since `[container]` has a meaning even when it is empty. */
function section(name: string, keys: Table, comment?: string): string {
  const header = `[${name}]\n`;
  const written = `${stringify({ [name]: withoutEmpty(keys) ?? {} }).trim()}\n`;
  return (comment ? `# ${comment}\n` : "") + (written.startsWith(header) ? written : `${header}\n${written}`);
}

function withoutEmpty(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutEmpty) : undefined;
  const kept = Object.entries(value)
    .map(([key, item]) => [key, withoutEmpty(item)])
    .filter(([, item]) => item !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
