import { createHash } from "node:crypto";

export interface Image {
  id: string;
  name: string;
  amiType: string;
  kubernetes: string;
  releaseVersion: string;
  architecture: "x86_64" | "arm64";
  /** 0 for the oldest release; higher is newer. */
  serial: number;
  date: string;
  /** SSM parameters that always name this image. */
  parameters: Record<string, string>;
  /** SSM parameters that name it while it is the newest. */
  newestParameters: Record<string, string>;
}

/** GiB by device, with the root first. */
export function disksOf({ amiType }: Image): Record<string, number> {
  if (amiType.startsWith("BOTTLEROCKET")) return { "/dev/xvda": 2, "/dev/xvdb": 20 };
  return amiType.startsWith("WINDOWS") ? { "/dev/sda1": 50 } : { "/dev/xvda": 20 };
}

export const KUBERNETES_VERSIONS = ["1.29", "1.30", "1.31", "1.32", "1.33", "1.34", "1.35"];
const LAST_WITH_AL2 = "1.32";

const AMAZON_LINUX: Record<string, [path: string, name: string]> = {
  AL2023_x86_64_STANDARD: ["amazon-linux-2023/x86_64/standard", "node-al2023-x86_64-standard"],
  AL2023_x86_64_NVIDIA: ["amazon-linux-2023/x86_64/nvidia", "node-al2023-x86_64-nvidia"],
  AL2023_x86_64_NEURON: ["amazon-linux-2023/x86_64/neuron", "node-al2023-x86_64-neuron"],
  AL2023_ARM_64_STANDARD: ["amazon-linux-2023/arm64/standard", "node-al2023-arm64-standard"],
  AL2023_ARM_64_NVIDIA: ["amazon-linux-2023/arm64/nvidia", "node-al2023-arm64-nvidia"],
  AL2_x86_64: ["amazon-linux-2", "node"],
  AL2_x86_64_GPU: ["amazon-linux-2-gpu", "gpu-node"],
  AL2_ARM_64: ["amazon-linux-2-arm64", "arm64-node"],
};
export const AMI_TYPES = [
  ...Object.keys(AMAZON_LINUX),
  ...["x86_64", "ARM_64"].flatMap((cpu) =>
    ["", "_FIPS", "_NVIDIA", "_NVIDIA_FIPS"].map((flavour) => `BOTTLEROCKET_${cpu}${flavour}`),
  ),
  ...["CORE", "FULL"].flatMap((edition) => [2019, 2022, 2025].map((year) => `WINDOWS_${edition}_${year}_x86_64`)),
];

/** The EKS-optimised AMIs. Ids are the same at each start, and in every region. */
export class Images {
  readonly byId = new Map<string, Image>();
  readonly parameters = new Map<string, string>();
  readonly #releases = new Map<string, Image[]>();
  #published = 0;

  constructor() {
    // Two, so that there is an older release to pin.
    this.publish();
    this.publish();
  }

  /** Publishes a release of every type for every Kubernetes version, a week after the last. */
  publish(): Image[] {
    const serial = this.#published++;
    const images = KUBERNETES_VERSIONS.flatMap((kubernetes) =>
      AMI_TYPES.filter((type) => !type.startsWith("AL2_") || kubernetes <= LAST_WITH_AL2).map((type) =>
        buildImage(type, kubernetes, serial),
      ),
    );
    for (const image of images) {
      this.byId.set(image.id, image);
      const { amiType, kubernetes } = image;
      this.#releases.set(`${amiType}/${kubernetes}`, [...this.releases(amiType, kubernetes), image]);
      for (const [name, value] of Object.entries({ ...image.parameters, ...image.newestParameters })) {
        this.parameters.set(name, value);
      }
    }
    return images;
  }

  /** Oldest first. */
  releases(amiType: string, kubernetes: string): Image[] {
    return this.#releases.get(`${amiType}/${kubernetes}`) ?? [];
  }
}

function buildImage(amiType: string, kubernetes: string, serial: number): Image {
  const date = new Date(Date.UTC(2025, 9, 7 + 7 * serial)).toISOString();
  const day = date.slice(0, 10);
  const id = `ami-0${digest(`${amiType}/${kubernetes}/${serial}`, 16)}`;
  const architecture = amiType.includes("ARM_64") ? "arm64" : "x86_64";
  const common = { id, amiType, kubernetes, architecture, serial, date } as const;

  const amazonLinux = AMAZON_LINUX[amiType];
  if (amazonLinux) {
    const stamp = day.replaceAll("-", "");
    const name = `amazon-eks-${amazonLinux[1]}-${kubernetes}-v${stamp}`;
    const releaseVersion = `${kubernetes}.9-${stamp}`;
    const fields = { image_id: id, image_name: name, release_version: releaseVersion, schema_version: "2" };
    const at = (release: string): Record<string, string> => {
      const path = `/aws/service/eks/optimized-ami/${kubernetes}/${amazonLinux[0]}/${release}`;
      return { [path]: JSON.stringify(fields), ...under(path, fields) };
    };
    return { ...common, name, releaseVersion, parameters: at(name), newestParameters: at("recommended") };
  }

  if (amiType.startsWith("BOTTLEROCKET")) {
    const flavour = amiType.replace(/^BOTTLEROCKET_(x86|ARM)_64/, "").replaceAll("_", "-");
    const variant = `aws-k8s-${kubernetes}${flavour.toLowerCase()}`;
    const version = `1.${48 + serial}.0`;
    const releaseVersion = `${version}-${digest(version, 8)}`;
    const at = (release: string): Record<string, string> =>
      under(`/aws/service/bottlerocket/${variant}/${architecture}/${release}`, {
        image_id: id,
        image_version: releaseVersion,
      });
    const name = `bottlerocket-${variant}-${architecture.replace("arm64", "aarch64")}-v${releaseVersion}`;
    const parameters = { ...at(version), ...at(releaseVersion) };
    return { ...common, name, releaseVersion, parameters, newestParameters: at("latest") };
  }

  const [, edition, year] = amiType.split("_");
  const family = `Windows_Server-${year}-English-${edition === "CORE" ? "Core" : "Full"}-EKS_Optimized-${kubernetes}`;
  const stamp = day.replaceAll("-", ".");
  const name = `${family}-${stamp}`;
  const releaseVersion = `${kubernetes}-${stamp}`;
  const path = `/aws/service/ami-windows-latest/${family}`;
  const fields = { image_id: id, image_name: name, release_version: releaseVersion };
  // Windows has no per-release parameters: an older image is found by its name.
  const newestParameters = { [path]: JSON.stringify(fields), ...under(path, fields) };
  return { ...common, name, releaseVersion, parameters: {}, newestParameters };
}

function under(path: string, fields: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [`${path}/${name}`, value]));
}

function digest(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}
