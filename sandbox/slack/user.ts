import { createHmac } from "node:crypto";
import { type Block, type View, viewSchema } from "./block-kit.ts";
import type { Posted, Transcript } from "./workspace.ts";

export interface Connection {
  /** Where the stand-in's routes are mounted. */
  slackUrl: string;
  signingSecret: string;
  /** Sends a request to the app. */
  deliver(path: string, request: RequestInit): Response | Promise<Response>;
  now?: () => number;
}

export interface Seat {
  user: string;
  workspace?: string;
  channel?: string;
}

export type FormAnswer = { errors?: Record<string, string>; view?: View };

export function buttonsOf({ blocks }: Posted): Extract<Block, { type: "actions" }>["elements"] {
  return blocks.flatMap((block) => (block.type === "actions" ? block.elements : []));
}

export function signedRequest(fields: Record<string, string>, secret: string, now: number): RequestInit {
  const body = new URLSearchParams(fields).toString();
  const timestamp = String(Math.floor(now / 1000));
  const headers = {
    "Content-Type": "application/x-www-form-urlencoded",
    "X-Slack-Request-Timestamp": timestamp,
    "X-Slack-Signature": `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex")}`,
  };
  return { method: "POST", headers, body };
}

/** One person in Slack. Each act sends the app the signed request that Slack would. */
export class SlackUser {
  readonly #connection: Connection;
  readonly #seat: Required<Seat>;

  constructor(connection: Connection, seat: Seat) {
    this.#connection = connection;
    this.#seat = { user: seat.user, workspace: seat.workspace ?? "T0SANDBOX", channel: seat.channel ?? "C0GENERAL" };
  }

  async #slack<T>(path: string, body?: unknown): Promise<T> {
    const request = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(`${this.#connection.slackUrl}/${path}`, request);
    if (!response.ok) throw new Error(`The local Slack refused ${path}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  async #begin(ts?: string): Promise<{ trigger_id: string; response_url: string }> {
    const { id } = await this.#slack<{ id: string }>("turns", { ...this.#seat, ts });
    return { trigger_id: id, response_url: `${this.#connection.slackUrl}/response/${id}` };
  }

  async #send(path: string, fields: Record<string, string>): Promise<unknown> {
    const { deliver, signingSecret, now = Date.now } = this.#connection;
    const response = await deliver(path, signedRequest(fields, signingSecret, now()));
    const body = await response.text();
    if (response.status !== 200) throw new Error(`The app answered HTTP ${response.status}: ${body}`);
    return body ? JSON.parse(body) : undefined;
  }

  #interact(payload: object): Promise<unknown> {
    const { user, workspace } = this.#seat;
    const sender = { user: { id: user, team_id: workspace }, team: { id: workspace } };
    return this.#send("/slack/interactions", { payload: JSON.stringify({ ...sender, ...payload }) });
  }

  /** What this user can see, in the order in which it was posted or last replaced. */
  async messages(): Promise<Posted[]> {
    const { messages } = await this.#slack<Transcript>("transcript");
    const visible = messages.filter(({ onlyFor }) => onlyFor === undefined || onlyFor === this.#seat.user);
    return visible.sort((a, b) => a.serial - b.serial);
  }

  /** The forms that were opened for this user. */
  async forms(): Promise<View[]> {
    const { views } = await this.#slack<Transcript>("transcript");
    return views.filter(({ user }) => user === this.#seat.user).map(({ view }) => view);
  }

  async command(typed: string): Promise<void> {
    const { user: user_id, workspace: team_id, channel: channel_id } = this.#seat;
    const turn = await this.#begin();
    const text = typed.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    const reply = await this.#send("/slack/commands", {
      command: "/nodegroup",
      text,
      user_id,
      team_id,
      channel_id,
      ...turn,
    });
    if (reply) await this.#slack(`turns/${turn.trigger_id}/answer`, reply);
  }

  async press(message: Posted, actionId: string): Promise<void> {
    const button = buttonsOf(message).find(({ action_id }) => action_id === actionId);
    if (!button) throw new Error(`The message has no button "${actionId}".`);
    const turn = await this.#begin(message.ts);
    await this.#interact({ type: "block_actions", channel: { id: message.channel }, actions: [button], ...turn });
  }

  /** `values` are by block id. */
  async submit(view: View, values: Record<string, string>): Promise<FormAnswer> {
    const inputs = view.blocks.filter((block) => block.type === "input");
    const ids = inputs.map(({ block_id }) => block_id);
    const stray = (given: object): string | undefined => Object.keys(given).find((id) => !ids.includes(id));
    if (stray(values)) throw new Error(`The form has no input "${stray(values)}". It has: ${ids.join(", ")}.`);
    const state = inputs.map(({ block_id = "", element, optional }) => {
      const select = element.type === "static_select" ? element : undefined;
      const value = values[block_id] ?? select?.initial_option?.value ?? null;
      if (!value && !optional) throw new Error(`The form needs ${block_id}.`);
      const selected_option = select?.options.find((option) => option.value === value) ?? null;
      if (select && value && !selected_option) throw new Error(`The form does not offer ${block_id}=${value}.`);
      return [
        block_id,
        { [element.action_id ?? ""]: { type: element.type, ...(select ? { selected_option } : { value }) } },
      ];
    });
    const { trigger_id } = await this.#begin();
    const filled = { ...view, state: { values: Object.fromEntries(state) } };
    const answer = ((await this.#interact({ type: "view_submission", trigger_id, view: filled })) ?? {}) as FormAnswer;
    if (stray(answer.errors ?? {})) throw new Error(`The app gave an error for no input: ${JSON.stringify(answer)}`);
    return { errors: answer.errors, view: answer.view && viewSchema.parse(answer.view) };
  }
}
