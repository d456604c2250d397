import { expect, test } from "vitest";
import { upstreamEnvironment, upstreamSettings } from "../../../sandbox/provider/settings.ts";

const LOCAL = "http://127.0.0.1:4566";

test.each([
  undefined,
  "",
  "127.0.0.1:4566",
  "https://eks.example",
  "http://127.0.0.1.example",
  "http://localhost@eks.example",
  "http://192.0.2.1",
])("the stand-in refuses the endpoint %j", (url) => {
  expect(() => upstreamEnvironment({ AWS_ENDPOINT_URL: url })).toThrow("AWS_ENDPOINT_URL must be a loopback URL");
});

test("it refuses one service's endpoint that is not local", () => {
  const environment = { AWS_ENDPOINT_URL: LOCAL, AWS_ENDPOINT_URL_EKS: "https://eks.example" };
  expect(() => upstreamEnvironment(environment)).toThrow("AWS_ENDPOINT_URL_EKS must be");
});

test("the upstream provider sees no profile, proxy or switch that would undo the endpoint", () => {
  const passed = upstreamEnvironment({
    AWS_ENDPOINT_URL: LOCAL,
    AWS_ACCESS_KEY_ID: "test",
    AWS_PROFILE: "production",
    AWS_CONFIG_FILE: "config",
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "true",
    AWS_EC2_METADATA_DISABLED: "false",
    HTTPS_PROXY: "http://proxy.example",
  });
  expect(passed).toEqual({
    AWS_ENDPOINT_URL: LOCAL,
    AWS_ACCESS_KEY_ID: "test",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  });
});

test("a provider's own settings cannot lead elsewhere either", () => {
  const field = (name, shape) => ({ key: name, name, shape });
  const text = { kind: "string" };
  const endpoints = { kind: "set", of: { kind: "object", fields: [field("eks", text)] } };
  const shape: any = { kind: "object", fields: [field("profile", text), field("endpoints", endpoints)] };
  const withEndpoint = (eks) => upstreamSettings(shape, { endpoints: JSON.stringify([{ eks }]) });

  expect(withEndpoint(LOCAL).endpoints).toEqual([{ eks: LOCAL }]);
  expect(() => withEndpoint("https://eks.example")).toThrow("endpoints.eks must be a loopback URL");
  expect(() => upstreamSettings(shape, { profile: "production" })).toThrow("remove its setting profile");
});
