type Listener<Payload> = (payload: Payload) => void;

interface Subscription<Payload> {
  listener: Listener<Payload>;
  once: boolean;
}

export class Emitter<Events extends Record<string, unknown>> {
  #subscriptions = new Map<keyof Events, Subscription<never>[]>();

  on<Name extends keyof Events>(event: Name, listener: Listener<Events[Name]>): void {
    this.#subscriptions.set(event, [...this.#of(event), { listener, once: false }]);
  }

  once<Name extends keyof Events>(event: Name, listener: Listener<Events[Name]>): void {
    this.#subscriptions.set(event, [...this.#of(event), { listener, once: true }]);
  }

  off<Name extends keyof Events>(event: Name, listener: Listener<Events[Name]>): void {
    const found = this.#of(event).find((subscription) => subscription.listener === listener);
    this.#remove(event, found);
  }

  emit<Name extends keyof Events>(event: Name, payload: Events[Name]): void {
    for (const subscription of this.#of(event)) {
      if (subscription.once) this.#remove(event, subscription);
      subscription.listener(payload);
    }
  }

  #of<Name extends keyof Events>(event: Name): Subscription<Events[Name]>[] {
    return (this.#subscriptions.get(event) ?? []) as Subscription<Events[Name]>[];
  }

  #remove(event: keyof Events, subscription: unknown): void {
    const others = this.#of(event).filter((other) => other !== subscription);
    this.#subscriptions.set(event, others);
  }
}
