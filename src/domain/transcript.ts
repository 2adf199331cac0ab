/** Harbor's Agent Trajectory Interchange Format, as far as Benchgate writes it. */
export interface Transcript {
  schema_version: string;
  session_id: string;
  agent: { name: string; version: string; model_name?: string };
  steps: TranscriptStep[];
}

export interface TranscriptStep {
  step_id: number;
  source: "system" | "user" | "agent";
  message: string;
  reasoning_content?: string;
  tool_calls?: { tool_call_id: string; function_name: string; arguments: Record<string, unknown> }[];
  observation?: { results: { source_call_id?: string; content: string }[] };
  metrics?: { prompt_tokens: number; completion_tokens: number; cached_tokens?: number; cost_usd?: number };
}
