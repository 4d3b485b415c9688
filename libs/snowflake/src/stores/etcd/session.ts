import {
  Etcd3,
  EtcdAuthenticationFailedError,
  EtcdPermissionDeniedError,
  GRPCInvalidArgumentError,
  type IOptions,
  type ITxnRequest,
  type ITxnResponse,
} from 'etcd3';
import { SnowflakeError } from '../../id/error.js';

/** What gRPC's `callInvocationTransformer` sees of a call. */
interface GrpcCall {
  call: { cancel(): void };
  metadata: { set(name: string, value: string): void };
  callback: (error: Error | null, reply: unknown) => void;
}

class TokenExpired extends Error {}

/**
 * A client of one etcd member. It does its own login, because etcd3 would log in on a second
 * connection that it never closes. If that connection hung, no later login to the member would
 * work.
 */
export class EtcdSession {
  readonly #client: Etcd3;
  readonly #auth: IOptions['auth'];
  readonly #underWay = new Set<GrpcCall['call']>();
  #token: string | undefined;

  constructor(host: string, { auth, grpcOptions, ...options }: IOptions) {
    this.#auth = auth;
    this.#client = new Etcd3({
      ...options,
      hosts: host,
      grpcOptions: {
        // gRPC would otherwise hand a hung connection on to the next client.
        'grpc.use_local_subchannel_pool': 1,
        // The default of 4 MiB is too little for a namespace with 25,000 records.
        'grpc.max_receive_message_length': -1,
        ...grpcOptions,
        callInvocationTransformer: (call: GrpcCall) => this.#prepare(call),
      },
    });
  }

  /** Logs in, and checks that the member is in touch with a leader. Any read shows that. */
  async open(): Promise<void> {
    await this.#logIn();
    try {
      await this.#client.kv.range({ key: Buffer.from('snowflake-id/') });
    } catch (error) {
      // etcd contacts the leader before it checks the user, so a refusal also shows a leader.
      const refusals = [EtcdPermissionDeniedError, GRPCInvalidArgumentError];
      if (!refusals.some((refusal) => error instanceof refusal)) throw error;
    }
  }

  async transact(request: ITxnRequest): Promise<ITxnResponse> {
    try {
      return await this.#client.kv.txn(request).catch(async (error: unknown) => {
        if (!(error instanceof TokenExpired)) throw error;
        await this.#logIn();
        return this.#client.kv.txn(request);
      });
    } catch (error) {
      throw (error as Error).message.includes('database space exceeded') ? quotaFull() : error;
    }
  }

  close(): void {
    this.#client.close();
    // A call to a silent member would keep the process alive.
    for (const call of this.#underWay) call.cancel();
  }

  async #logIn(): Promise<void> {
    if (!this.#auth) return;
    const { username: name, password, callOptions } = this.#auth;
    const params = { name, password };
    const context = { service: 'Auth', method: 'authenticate', isStream: false, params } as const;
    const options = typeof callOptions === 'function' ? callOptions(context) : callOptions;
    this.#token = undefined;
    try {
      this.#token = (await this.#client.auth.authenticate(params, options)).token;
    } catch (error) {
      if (!(error instanceof EtcdAuthenticationFailedError)) throw error;
      throw new SnowflakeError(
        'STORE_UNAVAILABLE',
        'etcd refused the login. Check the user name and password in the option "auth".',
      );
    }
  }

  #prepare({ call, metadata, callback, ...rest }: GrpcCall): GrpcCall {
    if (this.#token) metadata.set('token', this.#token);
    this.#underWay.add(call);
    const finish: GrpcCall['callback'] = (error, reply) => {
      this.#underWay.delete(call);
      // If etcd3 saw this error, it would repeat the call with the same token for ever.
      const expired = error?.message.includes('invalid auth token');
      callback(expired ? new TokenExpired('the login has expired') : error, reply);
    };
    return { ...rest, call, metadata, callback: finish };
  }
}

/** The store never compacts etcd itself, since that would remove other users' history too. */
function quotaFull(): SnowflakeError {
  return new SnowflakeError(
    'STORE_UNAVAILABLE',
    "etcd's database has reached its quota. By default etcd keeps every old value, and each " +
      'renewal adds one: start it with --auto-compaction-retention=1h. To free the space now, run ' +
      '`etcdctl compact <revision> --physical`, `etcdctl defrag --cluster` and `etcdctl alarm disarm`.',
  );
}
