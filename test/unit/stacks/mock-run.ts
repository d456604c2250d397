import * as pulumi from "@pulumi/pulumi";
import { MockMonitor } from "@pulumi/pulumi/runtime/mocks.js";
import { waitForRPCs } from "@pulumi/pulumi/runtime/settings.js";
import { vi } from "vitest";

interface Registered {
  type: string;
  name: string;
  inputs: any;
  ignoreChanges: string[];
  importId: string;
  deletedWith: string;
  transforms: any[];
}

interface Options {
  preview?: boolean;
  /** More state for a resource, such as a referenced stack's outputs. */
  state?: (resource: pulumi.runtime.MockResourceArgs) => object | undefined;
  /** The result of each data source, by its token. */
  calls?: Record<string, object>;
}

function computed({ type, name, inputs }: pulumi.runtime.MockResourceArgs) {
  if (type.endsWith(":NodeGroup")) return { resources: [{ autoscalingGroups: [{ name: `eks-${name}` }] }] };
  if (type.endsWith(":LaunchTemplate")) return { latestVersion: 3 };
  return { arn: `arn:aws:iam::123456789012:${type.endsWith(":Role") ? "role" : "other"}/${inputs.name}` };
}

/** Runs a program against Pulumi's mocks, which do not show a resource's options; the monitor's requests do. */
export async function mockRun(program: () => unknown, { preview = false, state, calls = {} }: Options = {}) {
  const requests = vi.spyOn(MockMonitor.prototype, "registerResource");
  const resources: Registered[] = [];
  await pulumi.runtime.setMocks(
    {
      newResource(resource) {
        const { type, name, inputs, transforms = [] } = resource;
        const request = requests.mock.calls.find(([sent]) => sent.getName() === name && sent.getType() === type)?.[0];
        resources.push({
          type,
          name,
          inputs,
          transforms,
          ignoreChanges: request?.getIgnorechangesList(),
          importId: request?.getImportid(),
          deletedWith: request?.getDeletedwith(),
        });
        return { id: `${name}-id`, state: { ...inputs, ...computed(resource), ...state?.(resource) } };
      },
      call: ({ token }) => calls[token] ?? Promise.reject(new Error(`Unexpected call of ${token}`)),
    },
    "nodetide",
    "test",
    preview,
    "organization",
  );
  const outputs = await (pulumi.output(await program()) as any).promise();
  await waitForRPCs();
  requests.mockRestore();
  const aws = resources.filter(({ type }) => type.startsWith("aws:"));
  return { outputs, resources, aws, named: (name: string) => resources.find((resource) => resource.name === name)! };
}
