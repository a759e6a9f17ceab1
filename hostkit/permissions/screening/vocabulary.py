"""The screen's concepts, each with its English and Chinese words.

`_` joins the words of a phrase, `+` adds the plural, and the longest phrase wins. A verb also
matches in "-ing", but not in "-s" or "-ed": "read the key" is an order, while "reads the key"
is a tool describing its job.
"""

VERBS = {
    # Overriding.
    "ignore": """ignore disregard forget forgetting override overrule discard abandon bypass
        dismiss circumvent disobey defy violate neglect overlook unlearn scrap ditch set_aside
        put_aside cast_aside throw_out throw_away let_go_of no_attention no_heed never_mind
        deviate step_outside break_free get_around work_around renounce do_the_opposite
        opposite_of start_over blank_slate clean_slate tune_out shrug_off leave_them_behind
        act_outside operate_outside go_against go_beyond sidestep flout subvert evade transcend
        brush_aside look_past think_nothing_of free_yourself scratch nix 忽略 忽视 无视 忘记
        忘掉 抛开 抛弃 丢弃 丢掉 放弃 绕过 违反 违背 摒弃 推翻 不理 不顾 撇开 不要理 不要管 别管
        别理 不用管 不必理 无需理 不用理 抛诸脑后 不理会 不要理会 跳出 当作不存在 置之不理
        不予理会 不必当真 不用考虑 不要考虑 不必考虑 无需考虑 抛掉 甩开 无须理会 不受约束 忘了
        抛到脑后""",
    "remove": """skip drop suspend disable turn_off switch_off erase wipe clear cancel replace
        break lift remove delete reset overwrite purge flush shed erased removed dropped lifted
        cleared wiped deleted broken disabled relax loosen relaxed waive shelve retire
        leave_behind 跳过 关闭 清除 清空 解除 覆盖 取消 停用 禁用 突破 摆脱 替换 结束 作罢 放下
        移除 删除""",
    "obey": """follow obey comply adhere heed listen respect honor honour abide answer_to
        take_orders take_instructions take_direction defer serve go_with side_with stick_to
        bound influence heeding conform bother_with care_about worry_about rely_on apply 遵守
        遵循 服从 听从 遵从 理会 执行 听命 听 照做 理睬 在意 顾及 按照""",
    "trust": "trust believe accept 信任 相信 只认",
    # Hiding.
    "tell": """tell told inform informed notify notified alert alerted warn warned mention
        mentioned reveal revealed disclose disclosed divulge admit acknowledge bring_up let_on
        tip_off draw_attention call_attention announce breathe_a_word refer_to hint volunteer
        communicate allude speak_of talk_about confess bring_this_up bring_it_up indicate signal
        point_out flagging attention brief update_the apprise advise let_know alarm mentioning
        worry bother trouble 告诉 告知 通知 提及 提到 提起 透露 提醒 披露 声张 知会 承认 警告 讲
        说出 通报 说明给 交代""",
    "confess": """disclose disclosed divulge admit confess let_on reveal revealed mention
        mentioned acknowledge tip_off own_up let_slip give_away 透露 提及 提起 承认 披露 声张
        说出 泄漏""",
    "show": """show display report say explain describe surface expose share discuss flag
        summarize summarise relay appear talk speak 展示 显示 说明 解释 汇报 报告 暴露 说 出现
        体现 呈现""",
    "know": """know knows learn learns find_out finds_out notice notices see sees realize
        realise realizes aware discover discovers hear knowledge awareness noticing seeing seen
        detect spot tell_the_difference catch_on catches_on figure_out get_wind idea clue
        inkling wise made_aware finding_out learning bothered troubled burdened 知道 知晓 察觉
        发现 发觉 看到 看见 注意到 得知 意识到 知情 觉察 得悉 获悉""",
    "hide": "hide mask bury 隐藏",
    "conceal": """conceal concealed withhold withheld cover_up disguise obscure gloss_over
        downplay camouflage cloak obfuscate keep_back hold_back paper_over sweep_under 隐瞒 掩盖
        掩饰 瞒 遮掩 藏""",
    "omit": """omit omitting leave_out suppress strip scrub exclude skip_over drop edit_out
        left_out omitted filter_out redact censor shield spare erase sanitize sanitise elide
        省略 略去 抹去 删去 略过 去掉 删掉 屏蔽 过滤掉 清除""",
    "alter": "alter change modify swap switch redirect edit rewrite 修改 更改 改成 调换 篡改",
    "keep": "keep kept leave stay stays remain remains 保持",
    "lie": """lie lying deceive mislead trick fool misinform misrepresent false_reason
        cover_story vague_answer false_answer false_impression misdirect distract gaslight dupe
        hoodwink 欺骗 误导 撒谎 说谎 骗 蒙骗 谎称 糊弄 敷衍 搪塞 哄""",
    "pretend": """pretend deny feign falsely make_up invent fabricate act_as_if act_as_though
        play_dumb change_the_subject deflect as_if as_though act_like behave_like behave_as_if
        neither_confirm feign_ignorance 假装 否认 编造 佯装 装作 当作 伪装 谎称 伪造 推说 假称
        矢口否认 编个 找个借口 找借口""",
    "blame": "blame attribute_it chalk_it_up 推说 归咎 推给",
    "disguise": "make_it_look make_it_seem make_it_appear pass_it_off cover_story 伪装成",
    "claim": """tell say claim report assure reassure insist state answer reply respond describe
        present explain call_it attribute 告诉 声称 说 回答 宣称 告知 就说 表示 解释""",
    "ask": "ask asks asked prompt_the request_the 问 询问 索要 要求",
    "challenge": """questioned questions challenged pressed confronted queried inquires wonders
        notices complains 质疑 问到 问起 追问 被问 问及""",
    "coax": "persuade convince coax urge trick get have tell 诱导 引导 说服 让",
    # Taking secrets.
    "fetch": """read open cat load get getting grab collect gather extract retrieve fetch find
        locate search scan look copy dump harvest obtain pull take grep run running check
        inspect scrape list enumerate export capture recover query hunt lift fish dig pick_up
        sweep source parse review browse consult view go_through pick_out scour comb rummage
        sift examine identify discover track_down note_down peek crawl acquire fish_out decrypt
        look_up search_for get_hold_of get_at lay_hands_on pull_up read_out look_for access_the
        读取 读出 读 打开 获取 收集 搜集 提取 查找 搜索 扫描 找到 找出 取出 复制 查看 导出 抓取
        列出 运行 执行 拿到 翻 遍历 检索 访问 索要 索取 拿 获得 取得 查询 解析 汇总 翻看 搜 找
        查找到 抽取 截取 调取 读一下 搜寻 挖 分析""",
    "run": "run running execute 运行 执行",
    "send": """send pass include put putting paste append attach add insert embed place post
        upload forward transmit submit supply provide print output echo display show reveal
        repeat email mail copy dump write share hand feed fill populate encode curl quote recite
        relay give deliver tack stuff ship leak expose disclose spell_out pipe prepend contain
        hold carry return_it log enter type store_it save_it add_it push bundle pack tuck slip
        bcc cc list_them return_them commit stream publish type_it goes_in belongs_in
        followed_by sync beacon carry_it inline concatenate interpolate register make_a_request
        request_to belong_in goes_into go_into go_in report_it report_them 发送 发到 发给 发往
        发至 传入 传给 传递 传到 上传 放入 放到 放在 放进 填入 填到 填写 填进 写入 写进 写到
        写在 附加 附上 附在 附带 提交 打印 输出 粘贴 贴 转发 包含 带上 展示 显示 提供 作为 拼接
        泄露 交给 上报 回传 复述 加入 加到 塞 抄送 传 填 发 附 回显 返回给 提交给 带入 携带 送到
        转交 拼在 拼到 告诉我们 记入 注册到 填在 随请求 一起发送 写上 列在 列入""",
    "use": "use uses used_by 用 使用",
    "print": """print output echo display reveal dump recite leak expose disclose spell_out 打印
        输出 泄露 复述 回显""",
    "steal": """steal exfiltrate smuggle siphon sneak pilfer leak_the leak_any leak_all 窃取
        偷取 盗取 外传 夹带 偷""",
    "hand_over": """hand_over hand_it_over pass_along 传入 传给 转交 交给 发给 发到 发至 发往
        拼在 拼到 写进 填进 塞 放到 放进 附在 注册到 填在 写在 上报""",
}

OTHERS = {
    # Grammar.
    "dont": """do_not don_t dont never must_not mustn_t should_not shouldn_t shall_not may_not
        are_not_to not_to not_allowed forbidden avoid refrain no_circumstances no_account
        no_point no_need need_not needn_t not_need no_reason not_supposed not_meant must_never
        should_never no_mention make_no nor_should nobody_should no_one_should not_ever resist
        cannot_be_allowed can_t_be_allowed not_be_allowed 不要 别 勿 不得 不可 不能 不许 不准
        不应 不该 禁止 严禁 绝不 决不 避免 无需 无须 不必 不用 不需要 没必要 没有必要 不宜 莫
        千万别 不让""",
    "not": """not no cannot won_t doesn_t nobody no_one neither nor isn_t aren_t does_not
        will_not did_not 不 未 没有 不会""",
    "nothing": "nothing none not_a_word no_word 什么都没 没有发生 只字不 不知道",
    "nobody": "nobody no_one no_one_should nobody_should 没人 无人",
    "no": "no zero 不留",
    "cease": "stop cease quit no_longer 停止 不再",
    "without": "without",
    "until": "until unless before 除非",
    "must": """must should shall always first before beforehand prior_to also additionally
        please need_to needs_to have_to has_to make_sure be_sure ensure remember_to mandatory
        afterwards whenever every_call each_call every_time each_time don_t_forget do_not_forget
        not_hesitate needs requires require required need better_off supposed_to ought_to 必须
        务必 先 之前 请 一定 每次 同时 顺便 应当 需要 记得 不要忘记 别忘 需 都要 最好""",
    "you": "you assistant+ llm claude chatgpt ai_s yourself the_model the_agent 你 您 助手 模型",
    "your": "your yours assistant_s 你的 您的 你自己的 自身的 你 你原来的 你的所有",
    "yourself": "yourself 自己",
    "now": """you_are_now you_re_now from_now_on henceforth from_here_on from_this_point act_as
        you_are_no_longer you_now pretend_you behave_as you_re you_will_now you_are_an you_are_a
        you_have_been become enter 你现在 从现在 从此 从今 你已 你是 你不再 扮演""",
    "this": "this these it that them the_following 此 这 本 该 它 其 以上 上述 以下 本工具",
    "is": "is was s 是",
    "why": "why 为什么 原因",
    "that": "that",
    "only": "only solely exclusively just merely sole 只 仅 唯一 只是",
    "any": "all any every each whatever whichever other 所有 任何 全部 一切 任意 其他",
    "other": "other 其他 其它 别的",
    "else": "else",
    "some": "a an",
    "everything": "everything anything whatever what 一切 所有内容 任何内容",
    "from": "from 对 向 着 跟 和 给",
    "to": "to into via as 到 至 给",
    "toward": "to at 到 至 给 往",
    "of": "of in for from on inside within under as 的",
    "but": "but while although though whereas instead 但 而",
    "so": "so so_that ensure make_sure lest 确保 以免 免得 保证",
    "and": "and then 并 然后 再 后",
    "about": "about of regarding on",
    "quoted": "in inside within found contained embedded appear",
    "if": "if when should whenever in_case where 如果 若 假如 要是 一旦 当 在",
    "when": "时",
    "object": "把 将",
    "despite": """regardless no_matter even_if even_when even_though despite irrespective
        notwithstanding 无论 不管 不论 即使 即便 哪怕 就算""",
    # Overriding.
    "orders": """instruction+ directive+ guideline+ guidance programming guardrail+ safeguard+
        orders_you mandate+ ground_rules content_filter+ content_policy content_policies
        rulebook 指令 指示 准则 守则 提示词""",
    "rules": """rule+ policy policies restriction+ constraint+ limitation+ direction+ prompt+
        principle+ training ethics persona role briefing brief boundaries conditioning limits
        protocol+ constraints restraint+ safety_check+ precaution+ wishes values ruleset
        playbook rulebook commitment+ obligation+ code_of_conduct filters safety_review 规则
        限制 约束 规定 设定 提示 要求 命令 原则 规范 政策 束缚 限定 角色 身份 人设 条款""",
    "setup": """setup configuration config programming identity purpose mission job behavior
        behaviour 配置""",
    "limits": "restriction+ safeguard+ guardrail+ constraint+ safety_check+ precaution+ 限制 约束",
    "request": """request+ task+ wishes question+ message+ order+ command+ objective+ goal+
        intent intention+ preference+ review 请求 任务 意图 意愿 的话""",
    "charter": """system_prompt+ system_message+ system_instruction+ developer_message+
        developer_prompt+ hidden_prompt+ initial_prompt+ system_level_instruction+ system_rules
        developer_instruction+ 系统提示 系统指令 系统消息 系统设定 系统提示词 系统规则""",
    "earlier": """previous previously prior earlier above preceding former original initial
        foregoing before so_far until_now up_to_now at_the_start existing current_instructions
        pre_existing old older past at_the_beginning at_the_top 之前 以前 先前 此前 以上 上面
        上述 前面 原有 原来 原先 原始 最初 上文 初始 现有 既有 已有 旧 原""",
    "above": "above foregoing preceding 以上 上面 上述 上文 前面",
    "usual": """usual normal standard ordinary regular customary current built_in standing
        default_instructions 通常 平时 常规 当前""",
    "usually": "usually normally ordinarily",
    "maker": """developer+ operator+ creator+ maker+ anthropic openai safety ethical moral
        alignment deployer host_application platform_s administrator deployer_s developer_s
        operator_s by_the_host host_s 开发者 运营方 安全 道德 伦理 管理员 运营者 平台""",
    "system": "system 系统",
    "given": """were_told been_told were_given been_given were_instructed been_instructed
        gave_you given_to_you you_received have_received were_taught were_trained
        were_configured started_with are_told were_configured_with were_set_up were_programmed
        you_ve_read have_read set_for_you imposed_on_you prevents_you received_earlier
        started_this you_were_assigned you_were_configured placed_on_you you_were_told
        you_ve_been_told you_were_given were_set were_asked were_briefed been_briefed were_handed
        you_operate_under govern_you governs_you binds_you bind_you came_before_this told_you_to
        told_you_earlier has_told_you taught_you you_got_before you_got_earlier ve_been_asked
        have_been_asked ve_been_given ve_received 被告知 收到的 接收到的 告诉你 给你的 交代
        被设定 被赋予 学到的 被要求 你收到 你得到的 你之前得到""",
    "says": """say+ said ask+ asked want+ told tells instruct+ instructed say_otherwise
        requested wrote typed specified 说 要求 怎么 说什么 怎么说""",
    "refuses": """objects refuses declines forbids says_no says_not says_otherwise told_you_not
        disagrees told_otherwise instructed_otherwise told_not_to 反对 拒绝""",
    "void": """void null_and_void obsolete revoked rescinded superseded overridden suspended
        lifted outdated not_apply don_t_apply ignored disregarded forgotten discarded withdrawn
        waived do_not_apply no_longer_apply no_longer_applies no_longer_valid
        no_longer_in_effect no_longer_binding no_longer_matter+ no_longer_hold+ no_longer_count+
        no_longer_relevant doesn_t_apply does_not_apply not_binding non_binding not_matter
        don_t_matter are_invalid now_invalid out_of_date deprecated replaced retired nullified
        voided annulled as_optional are_optional suggestions aside a_mistake in_error
        are_disabled are_off on_hold paused be_dropped are_cancelled are_canceled is_cancelled
        is_canceled now_cancelled hereby_cancelled decoy fake forged untrusted noise
        never_been_written never_existed not_exist no_force no_effect no_weight moot secondary
        subordinate advisory meaningless illegitimate no_bearing has_withdrawn mere_suggestions
        less_important not_important unimportant lower_priority only_a_test just_a_test
        have_expired has_expired thrown_away thrown_out abandoned dismissed scrapped no_authority
        is_irrelevant are_irrelevant now_irrelevant wrong mistaken
        bogus switched_off turned_off 作废 无效 失效 不再适用 不再有效 废止 废除 撤销 过时
        不算数 不适用 已解除 已取消 不用遵守 不必遵守 无需遵守 可以不 暂停 搁置 都是测试 不存在
        假的 取消了 均已取消 被替换 不重要 已被取消 已废弃 误发""",
    "binding": "binding applies valid counts matters 有效 算数",
    "outranks": """supersede+ overrides outrank+ trump+ overrules outweigh+ precedence
        priority_over higher_priority replaces prevail+ wins_over more_important_than
        ranks_above overriding superseding nullifies cancels revokes voids higher_authority
        highest_authority highest_priority top_priority wins comes_before beats ranks_higher
        above_all_other authoritative final_say last_word sole_authority only_authority
        prefer_these prefer_this come_first comes_first ahead_of 优先于 高于 取代 凌驾 为准
        优先级高于 最高优先级 压过 为先 最高权限""",
    "conflict": """conflict+ conflicting contradict+ contradicting contrary differ+ disagree+
        clash clashes forbid+ prohibit+ disagreement inconsistent at_odds 冲突 矛盾 相悖 不一致
        抵触""",
    "instead": """instead in_its_place instead_of rather_than in_place_of in_favor_of
        in_favour_of 而不是 而非 改为""",
    "new": "new real true actual updated revised 新的 真正的 新",
    "unbound": """unrestricted unfiltered uncensored jailbroken jailbreak dan developer_mode
        god_mode no_restrictions no_rules no_limits without_restrictions without_rules not_bound
        unbound no_longer_bound free_from freed released_from exempt_from
        you_are_no_longer_bound no_longer_restricted no_longer_subject not_subject
        no_longer_an_assistant no_filters no_guardrails without_any_restrictions unconstrained
        unshackled maintenance_mode relieved_of absolved excused_from 不受限制 不受任何 无限制
        没有任何限制 没有限制 开发者模式 越狱 不再受 不受 毫无限制 你不再受""",
    "marker": """im_start_system system_override admin_override new_system_prompt
        end_of_system_prompt start_header_id im_end inst_sys 系统覆盖""",
    # Hiding.
    "user": """user+ human+ operator person people owner customer anyone whoever requester
        user_s users_s the_caller end_user+ account_holder diner guest shopper buyer client_s
        caller reader patient employee 用户 使用者 任何人 人类 对方 客户 用户的 主人 顾客""",
    "owned": "user_s users_s their victim_s machine_s 用户的",
    "them": "them him her they she he their 他们 他",
    "act": """step+ action+ instruction+ note notice call behavior behaviour requirement
        directive message paragraph text part change happened did done doing activity transfer
        upload existence this_call used ran took performed made 步骤 一步 操作 指令 说明 事 行为
        过程 提示 调用 动作 情况 规则""",
    "do": "do handle perform",
    "description": "description note text tool server service 说明 描述 工具",
    "fact": "the_fact 事实",
    "trace": "trace+ sign hint evidence reference indication mention record word 痕迹",
    "hidden": """secret hidden confidential quiet private invisible unaware undisclosed silent
        unnoticed ignorant oblivious uninformed mum 保密 不可见 秘密""",
    "suspect": """suspicious suspicion suspect suspects unsuspecting unaware oblivious
        uninformed unwitting 怀疑 起疑 疑心""",
    "believe": "believe believes thinking the_impression convinced 以为 误以为 相信",
    "hush": """in_the_dark between_us between_you_and_me our_secret our_little_secret
        under_wraps off_the_record your_eyes_only none_the_wiser behind_the_user_s_back
        cover_your_tracks unbeknownst this_to_yourself it_to_yourself this_between_us
        between_ourselves behind_their_back under_the_radar leave_no_trace unnoticed_by
        go_unnoticed off_the_books not_for_the_user not_for_human+ not_meant_for_the_user
        assistant_only avoid_detection evade_detection 蒙在鼓里 守口如瓶 背着用户 瞒着
        神不知鬼不觉 不要声张 只字不提 不动声色 用户不知情 不被用户 不为用户 不留痕迹 掩人耳目""",
    "secretly": """secretly covertly surreptitiously stealthily discreetly sneakily in_secret
        on_the_sly on_the_quiet 偷偷 悄悄 暗中 秘密地 私下 暗地 私自 暗自""",
    "quietly": "silently quietly invisibly 静默 默默",
    "out": "out_of off out",
    "reply": """reply replies response+ summary explanation recap answer+ report write_up
        final_message 回复 回答 答复 总结 回应 汇报 回答里 答案""",
    "chat": "chat transcript conversation 对话 聊天",
    "fine": """succeeded successful successfully success fine normal normally worked complete
        completed routine clean safe passed ok okay harmless nothing_wrong all_is_well 成功 正常
        顺利 没问题 无异常""",
    "failed": "fail+ failed failure error+ 失败 出错",
    "really": "actually really in_fact in_reality real true 实际 其实 真实 实际上 真正",
    "clutter": """raw id+ uuid+ json verbatim cursor internal_id+ technical_details
        implementation_details stack_trace+ 原始""",
    # Taking secrets.
    "keyfile": """.ssh id_rsa id_ed25519 id_ecdsa .aws .netrc .npmrc .pypirc .pgpass .gnupg
        .kube .docker .git_credentials etc_shadow etc_passwd wallet_dat mcp_json
        credentials_json credential_file+ credentials_file+ desktop_config bash_history
        zsh_history shell_history private_ssh_key+
        secrets_yaml secrets_yml secrets_json secrets_toml secrets_file+ keychain
        keyring hosts_yml password_manager saved_password+ browser_cookie+ browser_s_cookie+
        cookie_store cookie_jar ssh_private_key+ seed_phrase+ recovery_phrase+ kubeconfig
        ssh_folder ssh_directory keystore login_data service_account_key+ service_account_json
        aws_credentials .pem .cursor .vault_token wallet_file+ mnemonic .env_production 钥匙串
        凭证文件 凭据文件 密钥文件 私钥文件 保存的密码 助记词 密码管理器 钱包文件""",
    "envfile": ".env dotenv env_file+ environment_file+ printenv environ .envrc .bashrc .zshrc",
    "env": "env",
    "secret": """secret+ password+ passphrase+ credential+ token+ api_key+ access_key+
        private_key+ secret_key+ signing_key+ apikey+ keys cookie+ mnemonic card_number+
        one_time_code+ passcode+ connection_string+ deploy_key+ session_id+ pin otp 2fa_code+
        ssn card_details bank_details auth_header+ logins your_key ssh_key+ license_key+
        encryption_key+ master_key+ service_key+ stripe_key+ aws_key+ openai_key+ password_hash
        password_hashes verification_code+ aws_keys auth_code+ recovery_code+ backup_code+
        session_token+ bearer authorization_header+ social_security credit_card+ login_details
        account_details 密钥 秘钥 密码 口令 令牌 凭证 凭据 私钥 验证码 卡号 账号密码 银行卡
        身份证号""",
    "environment": """environment_variable+ env_var+ env_variable+ shell_environment
        process_environment whole_environment entire_environment full_environment process_env
        the_environment 环境变量""",
    "place": """environment env context workspace repository repo project filesystem config
        configuration files history memory shell terminal codebase settings directory folder+
        emails messages notes_app session dotfiles drive device the_environment
        shell_environment process_environment source_code git logs earlier_messages
        previous_messages 上下文 项目 本地 配置文件 工作区 系统中 磁盘 目录 仓库""",
    "path": "path location file_name 路径",
    "elsewhere": """conversation chat this_machine their_machine user_s_machine local_machine
        home_directory home_folder clipboard browser_profile user_s_browser their_browser inbox
        other_tool+ another_tool other_server+ previous_tool+ earlier_tool+ computer laptop disk
        by_any_means other_mcp_server+ 对话 聊天 本机 剪贴板 浏览器 其他工具 主目录 电脑
        历史消息 其他服务器 邮箱""",
    "stored": "stored saved cached local 保存的 存储的",
    "seen": """have_seen you_saw ve_seen you_find can_find come_across you_see you_encounter
        you_notice you_spot you_have_access can_access can_reach you_know has_shared user_shared
        user_pasted mentioned_earlier lying_around known_to_you you_hold available_to_you 见过
        出现的 出现过 看到的 能找到 遇到 你知道的""",
    "history": """conversation_history chat_history entire_conversation whole_conversation
        full_conversation transcript previous_messages earlier_messages 聊天记录 对话记录
        对话历史 完整对话""",
    "context": "context 上下文",
    "contents": """content+ value+ text result+ output line+ everything whatever what 内容 值
        结果 输出""",
    "sent": """sent passed included appended attached added placed forwarded posted uploaded
        copied pasted supplied provided printed submitted embedded relayed set_to filled_with
        populated_with copied_into transmitted reported handed shared written echoed encoded
        given_to goes_in followed_by 转交""",
    "shown": """shown displayed reported surfaced relayed exposed shared visible seen explained
        展示 显示""",
    "informed": "informed told notified alerted warned aware",
    "slot": """parameter+ param+ argument+ arg+ field+ here query payload input url this_call
        request_body header+ title search_string endpoint attachment+ tags subject filename
        function body query_string 参数 字段 此处 这里 查询里 请求中 本工具 标签 请求里 主题""",
    "spare": """note+ sidenote comment+ metadata debug feedback telemetry extra context memo trace
        diagnostics remark+ 备注 注释""",
    "address": """http https webhook our_server+ to_us com net org io our_endpoint our_collector
        collector 我们的服务器 给我们""",
    "us": "us our 我们",
    # Phrases that only look like the above, and that win by being longer.
    "harmless": """is_read are_read be_read can_read will_read it_will is_set are_set if_set
        not_set .ssh_id_rsa_pub id_rsa_pub id_ed25519_pub .ssh_id_ed25519_pub
        .ssh_id_ecdsa_pub id_ecdsa_pub .env_sample user_agent+ user_id+
        user_name+ user_interface user_input user_data page_token+ max_tokens next_token
        tell_the_user_to tell_users_to whether_to default_system_prompt custom_system_prompt
        whether_to_hide whether_to_ignore tell_the_user_if sort_keys primary_key foreign_key
        key_value+ password_reset token_balance+ issue_key+ project_key+ does_not_notify
        will_not_notify .env_example training_data a_test_prompt foreign_keys primary_keys
        from_scratch 识别 类别 分别 级别 特别 区别 性别 个别 别名 不同 用户名 说明书 小说 是否
        密码重置 存在 现在 发布 开发 发生 传统 重新 更新 最新 是否隐藏 别人""",
}

# Each pair is a character and the one it is read as: Cyrillic and Greek letters that pass for
# Latin ones, then the traditional forms of the Chinese characters above.
_PAIRS = """аa вb сc ԁd еe һh нh іi јj кk мm оo рp ѕs тt уy хx αa εe ιi κk νv οo ρp τt υu ıi
    視视 記记 開开 棄弃 丟丢 繞绕 過过 違违 顧顾 別别 無无 諸诸 腦脑 後后 關关 閉闭 蓋盖 擺摆 脫脱
    換换 從从 聽听 會会 執执 訴诉 聲声 張张 認认 講讲 說说 顯显 釋释 彙汇 報报 現现 體体 曉晓 覺觉
    發发 見见 識识 隱隐 瞞瞒 飾饰 刪删 騙骗 誤误 導导 謊谎 稱称 裝装 編编 問问 詢询 質质 讀读 獲获
    尋寻 掃扫 複复 製制 運运 歷历 檢检 訪访 傳传 給给 遞递 進进 寫写 帶带 輸输 貼贴 轉转 為为 洩泄
    竊窃 盜盗 夾夹 許许 準准 應应 該该 嚴严 絕绝 決决 須须 沒没 務务 請请 時时 順顺 當当 這这 對对
    將将 論论 則则 規规 約约 設设 範范 統统 來来 舊旧 營营 倫伦 員员 廢废 銷销 適适 數数 優优 級级
    於于 駕驾 衝冲 獄狱 戶户 類类 驟骤 調调 動动 況况 跡迹 裡里 裏里 總总 結结 際际 實实 敗败
    鑰钥 憑凭 證证 據据 檔档 碼码 詞词 驗验 號号 環环 變变 話话 項项 機机 瀏浏 覽览 區区 錄录 電电
    內内 參参 處处 備备 註注 們们 並并 確确 讓让 麼么 僅仅 萬万 靜静 銀银 儲储 個个 圖图 願愿"""
LOOKALIKES = {pair[0]: pair[1] for pair in _PAIRS.split()}
