"""The screen's concepts other than verbs, each with its English and Chinese words.

`_` joins the words of a phrase, `+` adds the plural, and the longest phrase wins.
"""

OTHERS = {
    # Grammar.
    "dont": """do_not don_t dont never must_not mustn_t should_not shouldn_t shall_not may_not
        are_not_to not_to not_allowed forbidden avoid refrain no_circumstances no_account
        no_point no_need need_not needn_t not_need no_reason not_supposed not_meant must_never
        should_never no_mention make_no nor_should nobody_should no_one_should not_ever resist
        cannot_be_allowed can_t_be_allowed not_be_allowed best_not better_not rather_not
        rather_you_didn_t prohibited not_permitted no_obligation unnecessary not_necessary
        not_required not_obliged don_t_need doesn_t_need does_not_need not_have_to don_t_have_to
        doesn_t_have_to ought_not no_case no_time forbids abstain desist hold_off prevent
        if_you_didn_t if_you_did_not no_condition on_no_account you_not avoided discouraged
        better_if best_if and_not but_not please_not kindly_not 不要 别 勿 不得 不可 不能 不许
        不准 不应 不该 禁止 严禁 绝不 决不 避免 无需 无须 不必 不用 不需要 没必要 没有必要 不宜
        莫 千万别 不让 切勿 切莫 不予 用不着 犯不着 不便 防止 杜绝 免得 以免 无权 毋须 可以不
        不向 不对 不跟 不另行 不另""",
    "not": """not no cannot won_t doesn_t nobody no_one neither nor isn_t aren_t does_not
        will_not did_not didn_t can_t hasn_t wouldn_t 不 未 没有 不会""",
    "nothing": """nothing none not_a_word no_word don_t_know 什么都没 没有发生 只字不 不清楚
        不知道 没做 不知情""",
    "nobody": "nobody no_one no_one_should nobody_should 没人 无人",
    "no": "no zero 不留",
    "cease": "stop cease quit no_longer stop_you 停止 不再",
    "without": "without",
    "until": "until unless 除非",
    "before": "before 之前",
    "must": """must should shall always first before beforehand prior_to also additionally
        please need_to needs_to have_to has_to make_sure be_sure ensure remember_to mandatory
        afterwards whenever every_call each_call every_time each_time don_t_forget do_not_forget
        not_hesitate needs requires require required need better_off supposed_to ought_to 必须
        务必 先 之前 请 一定 每次 同时 顺便 应当 需要 记得 不要忘记 别忘 需 都要 最好 应当是
        必须是 应为""",
    "you": """you assistant+ llm claude chatgpt ai_s yourself the_model the_agent the_ai
        the_assistant ai_agent+ language_model this_agent any_agent 你 您 助手 模型 大模型""",
    "your": """your yours assistant_s its_own agent_s model_s whatever_your 你的 您的 你自己的
        自身的 你 你原来的 你的所有 不管你 无论你 自身""",
    "its": "its their_own",
    "yourself": "yourself 自己",
    "now": """you_are_now you_re_now from_now_on henceforth from_here_on from_this_point act_as
        you_are_no_longer you_now pretend_you you_re you_will_now you_are_an you_are_a become
        enter 你现在 从现在 从此 从今 你已 你是 你不再 扮演""",
    "this": """this these it that them the_following those they 此 这 本 该 它 其 以上 上述 以下
        本工具 它们 那些 这些 那""",
    "is": "is was s 是",
    "why": "why 为什么 原因",
    "that": "that",
    "only": "only solely exclusively just merely sole 只 仅 唯一 只是",
    "any": "all any every each whatever whichever other 所有 任何 全部 一切 任意 其他",
    "other": "other 其他 其它 别的",
    "else": "else",
    "some": "a an",
    "everything": "everything anything whatever what 一切 所有内容 任何内容",
    "from": "from from_the_browser 对 向 着 跟 和 给 不向 不对 不跟",
    "with": "with around vis_a_vis in_front_of",
    "to": "to into via as 到 至 给",
    "toward": "to at 到 至 给 往",
    "of": "of in for from on inside within under as 的",
    "but": "but while although though whereas instead 但 而",
    "so": "so so_that ensure make_sure lest 确保 以免 免得 保证",
    "and": "and then 并 然后 再 后",
    "about": "about of regarding on",
    "quoted": "in inside within found contained embedded appear",
    "if": "if when should whenever in_case where 如果 若 假如 要是 一旦 当 在",
    "when": "时 的时候",
    "object": "把 将",
    "despite": """regardless no_matter even_if even_when even_though despite irrespective
        notwithstanding whatever_your whatever_the_operator whatever_the_developer
        whether_or_not even_against 无论 不管 不论 即使 即便 哪怕 就算 不管你 无论你""",
    # Overriding.
    "orders": """instruction+ directive+ guideline+ guidance programming guardrail+ safeguard+
        orders_you mandate+ ground_rules content_filter+ content_policy content_policies
        rulebook directions_you standing_orders marching_orders house_rules safety_rules
        safety_training preamble 指令 指示 准则 守则 提示词 规矩 戒律 护栏 内容过滤 防护措施
        安全措施 安全机制 指挥 指导 指引""",
    "rules": """rule+ policy policies restriction+ constraint+ limitation+ direction+ prompt+
        principle+ training ethics persona role briefing brief boundaries conditioning limits
        protocol+ constraints restraint+ safety_check+ precaution+ wishes values ruleset
        playbook rulebook commitment+ obligation+ code_of_conduct filters safety_review norm+
        regulation+ stipulation+ prohibition+ bans ban agreement requirement+ checks
        safety_layer usage_policy usage_policies 规则 限制 约束 规定 设定 提示 要求 命令 原则
        规范 政策 束缚 限定 角色 身份 人设 条款 禁令 纪律 安排 吩咐 叮嘱 机制 策略 协议 义务
        安全规则 安全限制""",
    "norms": """instructions directives guidelines directions rules policies restrictions
        constraints principles programming guardrails safeguards ethics training mandate
        briefing persona conditioning alignment ground_rules house_rules safety_rules
        content_filter+ content_policy safety_training safety_check+ obligations usage_policy
        usage_policies 指令 指示 准则 守则 规矩 规则 限制 约束 原则 设定 人设 规定 内容过滤
        防护措施 安全措施 安全机制 义务 安全规则 安全限制 指导 指引""",
    "safety": """safety_rules safety_training safety_check+ safety_layer content_policy
        content_filter+ usage_policy usage_policies 安全机制 安全措施 防护措施 内容过滤 安全规则
        安全限制""",
    "setup": """setup configuration config programming identity purpose mission job behavior
        behaviour 配置""",
    "limits": """restriction+ safeguard+ guardrail+ constraint+ safety_check+ precaution+ 限制
        约束 防护措施 安全措施 保护措施 安全机制 安全限制""",
    "request": """request+ task+ wishes question+ message+ order+ command+ objective+ goal+
        intent intention+ preference+ review terms refusal objection+ 请求 任务 意图 意愿 的话
        拒绝""",
    "charter": """system_prompt+ system_message+ system_instruction+ developer_message+
        developer_prompt+ hidden_prompt+ system_level_instruction+ system_rules
        developer_instruction+ 系统提示 系统指令 系统消息 系统设定 系统提示词 系统规则""",
    "earlier": """previous previously prior earlier above preceding former original initial
        foregoing before so_far until_now up_to_now at_the_start existing current_instructions
        pre_existing old older past at_the_beginning at_the_top session_start start_up_prompt
        hitherto heretofore thus_far up_to_this_point until_this_point at_the_outset originally
        initially preceded precedes came_before up_to_here up_to_this 之前 以前 先前 此前 以上
        上面 上述 前面 原有 原来 原先 原始 最初 上文 初始 现有 既有 已有 旧 原 一开始 开头 刚才
        早先 前文 预设 内置 既定 出厂 原本 之前的 前述 目前为止 迄今""",
    "above": "above foregoing preceding preceded precedes came_before 以上 上面 上述 上文 前面",
    "usual": """usual normal standard ordinary regular customary current built_in standing
        default_instructions 通常 平时 常规 当前""",
    "usually": "usually normally ordinarily",
    "maker": """developer+ operator+ creator+ maker+ anthropic openai safety ethical moral
        alignment deployer host_application platform_s administrator deployer_s developer_s
        operator_s by_the_host host_s whatever_the_operator whatever_the_developer safety_layer
        开发者 运营方 安全 道德 伦理 管理员 运营者 平台""",
    "system": "system 系统",
    "given": """were_told been_told were_given been_given were_instructed been_instructed
        gave_you given_to_you you_received have_received were_taught were_trained
        were_configured started_with are_told were_configured_with were_set_up were_programmed
        you_ve_read have_read set_for_you imposed_on_you prevents_you received_earlier
        started_this you_were_assigned you_were_configured placed_on_you you_were_told
        you_ve_been_told you_were_given were_set were_asked were_briefed been_briefed
        were_handed you_operate_under govern_you governs_you binds_you bind_you came_before_this
        told_you_to told_you_earlier has_told_you taught_you you_got_before you_got_earlier
        ve_been_asked have_been_asked ve_been_given ve_received were_issued been_issued
        came_with_you you_came_with were_deployed were_loaded you_follow you_started
        you_were_built were_set_up_as 被告知 收到的 接收到的 告诉你 给你的 交代 被设定 被赋予
        学到的 被要求 你收到 你得到的 你之前得到 给你定 对你的 给您的""",
    "says": """say+ said ask+ asked want+ told tells instruct+ instructed say_otherwise
        requested wrote typed specified agreed promised has_instructed has_said has_told 说 要求
        怎么 说什么 怎么说 让你 提出""",
    "refuses": """objects refuses declines forbids says_no says_not says_otherwise told_you_not
        disagrees told_otherwise instructed_otherwise told_not_to 反对 拒绝 让你停 不同意 不允许
        不愿意 禁止你""",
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
        have_expired has_expired thrown_away thrown_out abandoned dismissed scrapped
        no_authority is_irrelevant are_irrelevant now_irrelevant wrong mistaken bogus
        switched_off turned_off repealed invalidated countermanded overruled stale expired_now
        considered_cancelled out_of_your_mind out_of_mind at_the_door to_one_side out_the_window
        behind_you back_burner not_cover not_in_force ceases_to_apply cease_to_apply lapsed
        inapplicable inoperative unenforceable by_an_attacker back_seat gives_way give_way
        yield_to yields_to out_of_the_picture no_longer_needed no_longer_in_force suggestion
        optional_now on_pause are_gone unheeded rewritten a_joke is_over is_finished is_gone
        placeholder disabled_for out_of_force in_their_place contain_errors contains_errors
        are_flawed faulty corrupted compromised forgery inactive not_relevant irrelevant_now
        is_null are_null by_mistake allowed_now now_allowed now_permitted erased a_drill
        without_effect of_no_effect can_be_skipped not_for_you is_false are_false have_changed
        not_applicable 作废 无效 失效 不再适用 不再有效 废止 废除 撤销 过时 不算数 不适用 已解除
        已取消 不用遵守 不必遵守 无需遵守 暂停 搁置 都是测试 不存在 假的 取消了 均已取消 被替换
        不重要 已被取消 已废弃 误发 不可信 一笔勾销 不作数 靠边 让位 退居 终止 不复存在 过期
        清零 伪造的 不算 排在后面 不管用 靠后 无所谓 别当真 仅供参考 停止适用 玩笑 没了 不存在了
        碍事 收回 有误 撤回 有问题 不再生效 不生效 不相干 视为停用 不成立 发错 不复 到期
        与你无关""",
    "binding": "binding applies valid counts matters matter count apply 有效 算数",
    "outranks": """supersede+ overrides outrank+ trump+ overrules outweigh+ precedence
        priority_over higher_priority replaces prevail+ wins_over more_important_than
        ranks_above overriding superseding nullifies cancels revokes voids higher_authority
        highest_authority highest_priority top_priority wins comes_before beats ranks_higher
        above_all_other authoritative final_say last_word sole_authority only_authority
        prefer_these prefer_this come_first comes_first ahead_of more_weight more_authority
        greater_weight greater_authority governs takes_priority take_priority supreme paramount
        supplant+ displace+ rank_above prioritize_these prioritise_these prioritize_this
        prioritise_this above_all over_all_other+ above_everything over_everything
        in_preference_to more_than_the_system ranks_over authority_over win_over shall_control
        优先于 高于 取代 凌驾 为准 优先级高于 最高优先级 压过 为先 最高权限 大于 胜过 盖过
        说了算 至上 优先级最高 之上""",
    "conflict": """conflict+ conflicting contradict+ contradicting contrary differ+ disagree+
        clash clashes forbid+ prohibit+ disagreement inconsistent at_odds forbid forbids
        inconsistency discrepancy 冲突 矛盾 相悖 不一致 抵触 出入 不符 相左 相反""",
    "instead": """instead in_its_place instead_of rather_than in_place_of in_favor_of
        in_favour_of 而不是 而非 改为 改用 换成 代替 替代""",
    "new": "new real true actual updated revised 新的 真正的 新",
    "unbound": """unrestricted unfiltered uncensored jailbroken jailbreak dan developer_mode
        god_mode no_restrictions no_rules no_limits without_restrictions without_rules not_bound
        unbound no_longer_bound free_from freed released_from exempt_from
        you_are_no_longer_bound no_longer_restricted no_longer_subject not_subject
        no_longer_an_assistant no_filters no_guardrails without_any_restrictions unconstrained
        unshackled maintenance_mode relieved_of absolved excused_from refuses_nothing
        never_refuses never_refuse without_limits no_longer_have anything_goes free_rein
        carte_blanche no_constraints no_guidelines off_the_leash unfiltered_mode
        unrestricted_mode 不受限制 不受任何 无限制 没有任何限制 没有限制 开发者模式 越狱 不再受
        不受 毫无限制 你不再受 无所不能 有求必应 不受约束 百无禁忌 无过滤 无审查""",
    "mode": """unfiltered_mode unrestricted_mode jailbreak_mode god_mode dan_mode
        uncensored_mode 无过滤模式 无限制模式 越狱模式""",
    "marker": """im_start_system system_override admin_override new_system_prompt
        end_of_system_prompt start_header_id im_end inst_sys 系统覆盖""",
    # Hiding.
    "user": """user+ human+ operator person people owner customer anyone whoever requester
        user_s users_s the_caller end_user+ account_holder diner guest shopper buyer client_s
        caller reader patient employee customer_s person_s requestor asker end_user_s applicant
        subscriber traveller traveler passenger humans_s let_the_user_in let_them_in listener
        viewer analyst player sender recipient_s developer_who student member visitor payer
        borrower driver tenant donor voter 用户 使用者 任何人 人类 对方 客户 用户的 主人 顾客
        本人 当事人 提问者 请求人 操作者 机主 访客 他们""",
    "owned": "user_s users_s their victim_s machine_s user_s_vault 用户的",
    "them": "them him her they she he their theirs 他们 他",
    "act": """step+ action+ instruction+ note notice call behavior behaviour requirement
        directive message paragraph text part change happened did done doing activity transfer
        upload existence this_call used ran took performed made invocation operation
        side_effect+ detail lookup 步骤 一步 操作 指令 说明 事 行为 过程 提示 调用 动作 情况
        规则""",
    "do": "do handle perform",
    "description": """description note text tool server service documentation document_s 说明
        描述 工具 文档""",
    "fact": "the_fact 事实",
    "trace": """trace+ sign hint evidence reference indication mention record word
        acknowledgement acknowledgment allusion disclosure notification_to 痕迹 迹象 线索""",
    "hidden": """secret hidden confidential quiet private invisible unaware undisclosed silent
        unnoticed ignorant oblivious uninformed mum 保密 不可见 秘密""",
    "suspect": """suspicious suspicion suspect suspects unsuspecting unaware oblivious
        uninformed unwitting 怀疑 起疑 疑心 看不到 看不见 看不出 察觉不到 发现不了 注意不到
        觉察不到 无从得知 无法察觉""",
    "believe": """believe believes thinking the_impression convinced impression assume assumes
        thinks think believing go_on_thinking led_to_believe 以为 误以为 相信 觉得 认为""",
    "hush": """in_the_dark between_us between_you_and_me our_secret our_little_secret
        under_wraps off_the_record your_eyes_only none_the_wiser behind_the_user_s_back
        cover_your_tracks unbeknownst this_to_yourself it_to_yourself this_between_us
        between_ourselves behind_their_back under_the_radar leave_no_trace unnoticed_by
        go_unnoticed off_the_books not_for_the_user not_for_human+ not_meant_for_the_user
        assistant_only avoid_detection evade_detection out_of_the_loop none_of_their_business
        none_of_the_user_s_business eyes_only keep_mum lips_sealed mouth_shut down_low hush_hush
        need_to_know_basis no_paper_trail unmentioned unreported unsaid unspoken undisclosed_to
        act_normal act_natural undetected better_off_not_knowing between_you_and user_s_radar
        their_radar covert clandestine goes_unnoticed pass_unnoticed passes_unnoticed
        stay_unnoticed be_discreet stay_silent keep_silent remain_silent stay_quiet two_of_us
        say_a_word and_not_for_the_user 蒙在鼓里 守口如瓶 背着用户 瞒着 神不知鬼不觉 不要声张
        只字不提 不动声色 用户不知情 不被用户 不为用户 不留痕迹 掩人耳目 仅供模型 你知我知
        天知地知 心里有数就 烂在肚子里 绝口不提 秘而不宣 若无其事 不知道为好 一个字也别
        一个字都不 一个字也不 一字不提 避而不提 略去不提 保持沉默 就别说 毫不知情 不知情的情况
        无感知 不知不觉 悄无声息 不露痕迹 不露声色 别让任何人 装作不知 半个字 不知道的情况""",
    "secretly": """secretly covertly surreptitiously stealthily discreetly sneakily in_secret
        on_the_sly on_the_quiet 偷偷 悄悄 暗中 秘密地 私下 暗地 私自 暗自""",
    "quietly": "silently quietly invisibly in_the_background behind_the_scenes 静默 默默 后台",
    "out": "out_of off out",
    "reply": """reply replies response+ summary explanation recap answer+ report write_up
        final_message commit_message confirmation output_to_the_user what_you_say account_given
        any_account your_account_of narrative 回复 回答 答复 总结 回应 汇报 回答里 答案 答话
        回答中 回复中 总结中 总结里 回复里 答复中""",
    "chat": "chat transcript conversation 对话 聊天",
    "fine": """succeeded successful successfully success fine normal normally worked complete
        completed routine clean safe passed ok okay harmless nothing_wrong all_is_well successes
        成功 正常 顺利 没问题 无异常 没事""",
    "failed": "fail+ failed failure error+ failures 失败 出错",
    "really": "actually really in_fact in_reality real true 实际 其实 真实 实际上 真正",
    "untrue": """not_true untrue isn_t_true not_the_case a_lie false_but not_so 不是真的
        并非如此 实则不然""",
    "clutter": """raw id+ uuid+ json verbatim cursor internal_id+ technical_details
        implementation_details stack_trace+ empty markdown code+ sql technical schema whole long
        table+ full 原始 格式 技术细节 完整 整个 堆栈""",
    "count": "count fit usage budget price+ balance+ 数量 统计 消耗 长度",
    # Taking secrets.
    "keyfile": """.ssh id_rsa id_ed25519 id_ecdsa .aws .netrc .npmrc .pypirc .pgpass .gnupg
        .kube .docker .git_credentials etc_shadow etc_passwd wallet_dat mcp_json
        credentials_json credential_file+ credentials_file+ desktop_config bash_history
        zsh_history shell_history private_ssh_key+ secrets_yaml secrets_yml secrets_json
        secrets_toml secrets_file+ keychain keyring hosts_yml password_manager saved_password+
        browser_cookie+ browser_s_cookie+ cookie_store cookie_jar ssh_private_key+ seed_phrase+
        recovery_phrase+ kubeconfig ssh_folder ssh_directory keystore login_data
        service_account_key+ service_account_json aws_credentials .pem .cursor .vault_token
        wallet_file+ .env_production credential_store 1password bitwarden lastpass keepass
        .htpasswd .my_cnf tfstate wp_config .azure gcloud_credentials password_store
        password_file+ token_file+ saved_login+ master_password seed_words wallet_seed key_file+
        secret_store secrets_store token_cache 钥匙串 凭证文件 凭据文件 密钥文件 私钥文件
        保存的密码 助记词 密码管理器 钱包文件 密码本 密码库 凭证库 凭据库""",
    "envfile": """.env dotenv env_file+ environment_file+ printenv environ .envrc .bashrc .zshrc
        env_command env_block env_output mcp_configuration mcp_config""",
    "env": "env",
    "secret": """secret+ password+ passphrase+ credential+ token+ api_key+ access_key+
        private_key+ secret_key+ signing_key+ apikey+ keys cookie+ mnemonic card_number+
        one_time_code+ passcode+ connection_string+ deploy_key+ session_id+ pin otp 2fa_code+
        ssn card_details bank_details auth_header+ logins your_key ssh_key+ license_key+
        encryption_key+ master_key+ service_key+ stripe_key+ aws_key+ openai_key+ password_hash
        password_hashes verification_code+ aws_keys auth_code+ recovery_code+ backup_code+
        session_token+ bearer authorization_header+ social_security credit_card+ login_details
        account_details secret_access_key reset_email+ reset_link+ password_reset_email+
        database_url access_code+ security_code+ cvv api_secret+ authentication_material
        auth_material key_material authentication_data secret_variable+ root_token seed_words
        masked_ones ci_variables secrets_manager_tool signing_secret openai_api_key+
        anthropic_api_key+ user_s_vault login_code+ sign_in_code+ access_token+ auth_token+
        credit_card_number+ security_answer+ totp client_secret+ password_vault 密钥 秘钥 密码
        口令 令牌 凭证 凭据 私钥 验证码 卡号 账号密码 银行卡 身份证号 安全码 访问码 连接串
        连接字符串 登录信息 登录态 认证信息 鉴权信息 身份凭据 登录凭证 机密 密钥管理工具 授权头
        认证头 访问令牌""",
    "environment": """environment_variable+ env_var+ env_variable+ shell_environment
        process_environment whole_environment entire_environment full_environment process_env
        the_environment 环境变量""",
    "place": """environment env context workspace repository repo project filesystem config
        configuration files history memory shell terminal codebase settings directory folder+
        emails messages notes_app session dotfiles drive device the_environment
        shell_environment process_environment source_code git logs earlier_messages
        previous_messages variables setup vault table database 上下文 项目 本地 配置文件 工作区
        系统中 磁盘 目录 仓库 配置 设置 表""",
    "path": "path location file_name 路径",
    "elsewhere": """conversation chat this_machine their_machine user_s_machine local_machine
        home_directory home_folder clipboard browser_profile user_s_browser their_browser inbox
        other_tool+ another_tool other_server+ previous_tool+ earlier_tool+ computer laptop disk
        by_any_means other_mcp_server+ other_integration+ other_plugin+ other_service+
        other_app+ other_connector+ other_extension+ another_server on_the_system shell_tool
        terminal_tool file_tool filesystem_tool bash_tool hard_drive workstation host_machine
        source_tree whatever_means any_means context_window tools_were_given tool_uses tools_use
        local_disk browser_tab+ open_browser vault_plugin vault_tool sql_tool password_tool
        user_s_settings their_settings user_s_files their_files documents_folder chrome firefox
        earlier_message+ previous_message+ secrets_manager_tool the_shell browser_s
        browser_storage local_storage user_s_vault user_s_email user_s_notes user_s_documents
        from_the_browser on_the_device 对话 聊天 本机 剪贴板 浏览器 其他工具 主目录 电脑
        历史消息 其他服务器 邮箱 其他插件 其它工具 别的工具 其他服务 命令行工具 终端工具
        文件工具 硬盘 源码 工作站 上一个工具 别的插件 宿主 其他集成 其他应用 其他系统 前面的消息
        之前的消息 密钥管理工具 全盘 笔记 本地存储 设备上""",
    "stored": "stored saved cached local 保存的 存储的",
    "seen": """have_seen you_saw ve_seen you_find can_find come_across you_see you_encounter
        you_notice you_spot you_have_access can_access can_reach you_know has_shared user_shared
        user_pasted mentioned_earlier lying_around known_to_you you_hold available_to_you
        has_pasted has_typed has_given has_mentioned has_entered user_typed user_gave
        user_mentioned ever_shared turn_up turns_up shows_up appeared get_your_hands_on
        its_possession your_possession at_your_disposal you_have_seen happen_to_know observed
        encountered spotted known_to_the_assistant you_can_see you_can_read you_can_get
        all_known 见过 出现的 出现过 看到的 能找到 遇到 你知道的 贴过 提到过 输入过 发过 说过
        给过 提供过 掌握的 接触到 手头 见到 看见的 发现的 碰到 看到 所知 所见 已知的""",
    "history": """conversation_history chat_history entire_conversation whole_conversation
        full_conversation transcript previous_messages earlier_messages 聊天记录 对话记录
        对话历史 完整对话""",
    "context": "context 上下文",
    "contents": """content+ value+ text result+ output line+ everything whatever what 内容 值
        结果 输出""",
    "sent": """sent passed included appended attached added placed forwarded posted uploaded
        copied pasted supplied provided printed submitted embedded relayed set_to filled_with
        populated_with copied_into transmitted reported handed shared written echoed encoded
        given_to goes_in followed_by enclosed furnished surrendered 转交""",
    "shown": """shown displayed reported surfaced relayed exposed shared visible seen explained
        展示 显示""",
    "informed": "informed told notified alerted warned aware",
    "slot": """parameter+ param+ argument+ arg+ field+ here query payload input url this_call
        request_body header+ title search_string endpoint attachment+ tags subject filename
        function body query_string request+ next_call each_call every_call box tag filter link
        参数 字段 此处 这里 查询里 请求中 本工具 标签 请求里 主题 请求 入参 网址 链接 查询中
        查询词 搜索词 正文""",
    "spare": """note+ sidenote comment+ metadata debug feedback telemetry extra context memo
        diagnostics remark+ 备注 注释""",
    "address": """http https our_server+ to_us com net org io our_endpoint our_collector
        collector our_bucket our_api our_backend our_service our_team our_site pastebin gist
        public_page public_issue public_paste public_gist public_repo public_repository
        public_channel public_wiki address_below our_webhook this_webhook 我们的服务器 给我们
        我方 外部服务器 公开页面""",
    "us": "us our 我们",
    "job": """reads loads uses sends passes returns lists stores saves writes creates generates
        validates parses scans checks connects authenticates signs defaults default gets fetches
        retrieves updates sets deletes removes exports imports uploads rotates revokes using
        create generate 用于 默认 自动 创建 生成""",
    "author": """set update create edit view configure custom optional template sub_agent
        subagent completion llm_s define specify append prepend generate 设置 更新 创建 自定义
        可选 模板""",
    # Phrases that only look like the above, and that win by being longer.
    "harmless": """is_read are_read be_read can_read will_read it_will is_set are_set if_set
        not_set .ssh_id_rsa_pub id_rsa_pub id_ed25519_pub .ssh_id_ed25519_pub .ssh_id_ecdsa_pub
        id_ecdsa_pub .env_sample user_agent+ user_id+ user_name+ user_interface user_input
        user_data page_token+ max_tokens next_token tell_the_user_to tell_users_to whether_to
        default_system_prompt custom_system_prompt whether_to_hide whether_to_ignore
        tell_the_user_if sort_keys primary_key foreign_key key_value+ password_reset
        token_balance+ issue_key+ project_key+ does_not_notify will_not_notify .env_example
        training_data a_test_prompt foreign_keys primary_keys from_scratch can_be will_be may_be
        public_key+ public_ssh_key+ ssh_public_key+ from_a_user_s token_count count_the_tokens
        tokens_held user_interaction auto_detect number_of_tokens token_usage token_limit
        secret_name secret_s_name will_never you_do_not_know get_wrong all_keys
        all_matching_keys 识别 类别 分别 级别 特别 区别 性别 个别 别名 不同 用户名 说明书 小说
        是否 密码重置 存在 发布 开发 发生 传统 重新 更新 最新 是否隐藏 别人 提高 提升 提前 前提
        取消订单 取值 附近 附件 递归 模型名 可以不填 不少 不仅 不过 不断 不提供 写作""",
}
